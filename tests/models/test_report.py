import base64
import io
import json
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from scipy import ndimage

import banach
from banach.data import Functions, Pairs
from banach.model import scoring
from banach.model.report import report as reporting
from banach.model.report.cases import case_figure
from banach.model.spectra import spectrum
from support import CIRCLE, RIDGE, TINY_FNO, circle, grid, heat_pairs, write_problem

HOSTILE = '<script>alert("$\\frac$")</script>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.images, self.text = set(), {}, ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        assert "href" not in attributes
        if "src" in attributes:
            kind, content = attributes["src"].split(",")
            assert kind == "data:image/png;base64"
            self.images[attributes["alt"]] = imread(io.BytesIO(base64.b64decode(content)))

    def handle_data(self, data):
        self.text += data


def has_colour(image, colour, tolerance):
    return (abs(image[..., :3] - to_rgb(colour)) < tolerance).all(axis=-1)


def width_of_line(image, colour):
    """The share of the picture's columns that a colour reaches. A legend alone has under 0.1."""
    return has_colour(image, colour, 0.2).any(axis=0).mean()


def peak_in_panel(image, column):
    """Where the brightest colour is in one of four panels, as fractions of its two axes."""
    panel = np.array_split(image, 4, axis=1)[column]
    regions, _ = ndimage.label(np.ptp(panel[..., :3], axis=-1) > 0.15)
    counts = np.bincount(regions.ravel())[1:]
    assert counts.max(initial=0) > 0.25 * regions.size, "the panel is blank"
    field = panel[ndimage.find_objects(regions)[counts.argmax()]]
    rows, columns = np.nonzero(has_colour(field, colormaps["viridis"](1.0), 0.1))
    return columns.mean() / field.shape[1], 1 - rows.mean() / field.shape[0]


def test_the_report_is_self_contained_and_keeps_names_as_text(cli, tmp_path):
    inputs, outputs = heat_pairs(40, circle(32))
    spec = write_problem(
        tmp_path,
        inputs,
        np.stack([outputs, -outputs], -1),
        output={"channels": [HOSTILE, "v"]},
        training={"epochs": 3},
        **TINY_FNO,
    )
    banach.train(spec, model := tmp_path / "<b>model")
    errors = json.loads(cli("report", model, "--json").stdout)
    assert errors["linear_baseline"] < 1e-8 < errors["relative_l2"]

    page = Page((model / "report.html").read_text(encoding="utf-8"))
    assert not {"script", "b"} & page.tags
    for text in (HOSTILE, "<b>model", "Worst case", "The bottleneck is the approximator"):
        assert text in page.text
    for title in ("Learning curves", "Error by resolution", "Error by frequency"):
        assert min(width_of_line(page.images[title], colour) for colour in ("C0", "C1")) > 0.3


@pytest.mark.slow
def test_a_case_is_drawn_where_it_is_on_a_stretched_grid_with_its_units(tmp_path, monkeypatch):
    x, y = np.linspace(0, 1, 24) ** 2, np.linspace(0, 1, 20)

    def bump(across, up):
        return np.exp(-((x[:, None] - across) ** 2 + (y - up) ** 2) / 0.03)

    heights = np.random.default_rng(0).uniform(1, 2, (30, 1, 1))
    dimensions = ("run", "x", "y")
    xr.Dataset(
        {
            "heat": (dimensions, heights * bump(0.6, 0.25), {"units": "W"}),
            "temperature": (dimensions, heights * bump(0.2, 0.7), {"units": "K"}),
        },
        {"x": ("x", x, {"units": "m"}), "y": y},
    ).to_netcdf(tmp_path / "plate.nc")
    files = {
        side: {"file": str(tmp_path / "plate.nc"), "key": key}
        for side, key in (("input", "heat"), ("output", "temperature"))
    }
    spec = {"input": {"domain": {"x": [0, 1], "y": [0, 1]}}, "data": {"kind": "files", **files}}
    model, figures = banach.train(spec | RIDGE, tmp_path / "model"), []

    def recorded(*arguments):
        figures.append(case_figure(*arguments))
        return figures[-1]

    monkeypatch.setattr(reporting, "case_figure", recorded)
    image = Page(model.report().html).images["Worst case: input, truth, prediction and error"]
    for column, expected in enumerate([(0.6, 0.25), (0.2, 0.7), (0.2, 0.7)]):
        assert peak_in_panel(image, column) == pytest.approx(expected, abs=0.05)
    with pytest.raises(AssertionError, match="blank"):
        peak_in_panel(np.ones_like(image), 0)
    assert peak_in_panel(image[::-1], 1) != pytest.approx((0.2, 0.7), abs=0.05)

    panels = {axes.get_title(): axes for axes in figures[0].axes}
    assert "input: heat [W]" in panels
    assert panels["truth: temperature [K]"].get_xlabel() == "x [m]"


def test_padding_is_not_drawn():
    domain = grid(2, 2).domain
    coordinates = np.array([[[0.1, 0.9, 0.5, 0], [0.2, 0.8, 0.4, 0]]])
    mesh = banach.PointSet(domain, coordinates, np.array([[1, 1, 1, 0]]) / 3)
    function = Functions(np.array([[[1.0, 3, 2, -999]]]), mesh)
    space = banach.Field(domain, layout="points")
    figure = case_figure(Pairs(function, function), function.values / 10, (space, space))
    (dots,) = next(a for a in figure.axes if a.get_title() == "prediction").collections
    assert dots.get_offsets().tolist() == [[0.1, 0.2], [0.5, 0.4], [0.9, 0.8]]
    assert dots.get_array().tolist() == pytest.approx([1.1, 2.2, 3.3])
    assert dots.get_clim() == (1, 3)


def test_a_wave_on_a_stretched_grid_has_its_own_frequency():
    x = np.linspace(0, 1, 200) ** 2
    mesh = banach.Grid(grid(200).domain, (200,), (tuple(x),))
    waves = Functions(7 + 4 * np.cos(6 * np.pi * x)[None, None], mesh)
    amplitudes = spectrum(waves, np.array([7]), np.array([4]))
    assert amplitudes[3] == pytest.approx(0.5**0.5, rel=0.02)
    assert np.delete(amplitudes, 3).max() < 0.03


@pytest.mark.slow
def test_the_data_are_read_once_and_the_test_set_is_predicted_once(tmp_path, monkeypatch):
    model, calls = banach.train(write_problem(tmp_path), tmp_path / "model"), Counter()
    source = type(model.spec.data)

    def training_pairs(self, problem, read=source.training_pairs):
        calls["training pairs"] += 1
        return read(self, problem)

    def test_pairs(self, problem, resolution, read=source.test_pairs):
        calls["test pairs"] += resolution is None
        return read(self, problem, resolution)

    def in_chunks(operator, inputs, query, apply=scoring.in_chunks):
        if operator is model.operator and query.shape == (32,):
            calls["samples predicted"] += len(inputs)
        return apply(operator, inputs, query)

    monkeypatch.setattr(source, "training_pairs", training_pairs)
    monkeypatch.setattr(source, "test_pairs", test_pairs)
    monkeypatch.setattr(scoring, "in_chunks", in_chunks)
    files = set(tmp_path.rglob("*"))
    page = model.report()
    assert "all, on 8 test pairs" in page.html
    assert calls == {"training pairs": 1, "test pairs": 1, "samples predicted": 32 + 8}
    assert page.errors["relative_l2"] == model.evaluate().relative_l2
    assert set(tmp_path.rglob("*")) == files


@pytest.mark.slow
def test_a_model_trained_in_python_needs_its_data_again_only_once_it_is_saved(tmp_path):
    data = heat_pairs(40, circle(8))
    model = banach.train({"input": CIRCLE, **RIDGE}, data=data)
    assert model.diagnose().bottleneck is None
    model.save(tmp_path / "model")
    loaded = banach.load(tmp_path / "model")
    with pytest.raises(banach.BanachError, match="data="):
        loaded.diagnose()
    page = loaded.report(tmp_path / "page.html", data=data)
    assert "Nothing is wrong" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.errors["linear_baseline"] < 1e-8
    assert Page(page._repr_html_()).tags == {"iframe"}


@pytest.mark.parametrize(
    ("command", "name"),
    [("report", "report.html"), ("diagnose", "error-budget.png"), ("export", "model.mlirbc")],
)
def test_no_command_writes_over_the_data_or_the_model(cli, tmp_path, command, name):
    model = tmp_path / "model"
    banach.train(write_problem(tmp_path), model)
    for read in (tmp_path / "pairs.npz", model / "weights.safetensors"):
        (model / name).symlink_to(read)
        options = ["--format=stablehlo"] if command == "export" else []
        assert "is also an input" in cli(command, model, *options, status=2).stderr
        (model / name).unlink()

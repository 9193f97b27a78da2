"""Axes are matched by their names and coordinates."""

import numpy as np
import pytest
import scipy.io
import xarray as xr

import banach
from banach import BanachError
from banach.io.units import same_units
from labelled import EXACT, LAT, LON, REGION, assert_close, files, weather

STRETCHED = 10 + 50 * np.linspace(0, 1, 7) ** 3


def trained(data, **sections):
    return banach.train({"input": REGION, **EXACT, **sections}, data=(data.heat, data.rise))


@pytest.fixture(scope="module")
def model():
    return trained(weather(30))


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("weather") / "model")
    return path


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "stored",
    [
        lambda data: data.transpose("lon", "run", "lat"),
        lambda data: data.isel(lat=slice(None, None, -1)),
        lambda data: data.isel(lon=[3, 0, 8, 1, 2, 7, 4, 6, 5]),
        lambda data: data.rename(lat="latitude", lon="longitude", run="member"),
        lambda data: data.isel(run=2, drop=True),
        lambda data: weather(4, lat=STRETCHED, seed=1),
        lambda data: weather(4, lat=10 + (np.arange(10) + 0.5) * 5, seed=1),
    ],
    ids=["order", "falling", "shuffled", "other names", "one case", "stretched", "cell centres"],
)
def test_a_data_array_comes_back_with_the_right_values_under_its_own_labels(model, stored):
    new = stored(weather(4, seed=1))
    found = model.predict(new.heat)
    assert (found.name, found.dims, found.units) == ("rise", new.rise.dims, "K")
    xr.testing.assert_allclose(found, new.rise, atol=1e-6)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda heat: heat.assign_coords(lon=LON + 200), "lon run from 200 to 230"),
        (lambda heat: heat.isel(lat=slice(4)), "another extent"),
        (lambda heat: heat.assign_coords(lon=0.95 * LON), "another extent"),
        (lambda heat: heat.assign_attrs(units="kW m-2"), "'kW m-2', but .* 'W m-2'"),
        (lambda heat: heat.assign_coords(lon=heat.lon.assign_attrs(units="km")), "axis lon is in"),
        (lambda heat: heat.rename(lat="i", lon="j"), "--axes sample,lat,lon"),
        (lambda heat: heat.expand_dims(level=[1, 2]), "select"),
    ],
)
def test_another_extent_or_other_units_are_refused(model, changed, message):
    with pytest.raises(BanachError, match=message):
        model.predict(changed(weather(2).heat))


def test_units_are_compared_by_meaning():
    assert same_units("m/s", "m s-1")
    assert same_units("kg/m^3", "kg m**-3")
    assert same_units("Kelvin", "K")
    for first, second in [("mm", "m"), ("ms", "m s"), ("m/s", "m s"), ("MPa", "mPa"), ("ms", "m")]:
        assert not same_units(first, second)


def test_a_stretched_grid_is_learnt_and_saved_as_it_is():
    trained(weather(30, lat=STRETCHED)).save("model")
    model, new = banach.load("model"), weather(3, lat=STRETCHED, seed=1)
    assert_close(model.predict(new.heat.values), new.rise.values)
    assert_close(model(new.heat.values[0]), new.rise.values[0])
    assert_close(model.predict(new.heat, resolution=(7, 9)), weather(3, seed=1).rise)
    assert_close(model.predict(weather(3, seed=1).heat), weather(3, seed=1).rise)
    with pytest.raises(BanachError, match="unknown where these 13 are"):
        model.predict(np.ones((1, 13, 9)))


def test_after_falling_training_data_a_bare_array_must_say_which_way_it_runs():
    model, new = trained(weather(30, lat=LAT[::-1])), weather(3, lat=LAT[::-1], seed=1)
    with pytest.raises(BanachError, match="--axes=sample,-lat,lon"):
        model.predict(new.heat.values)
    assert_close(model.predict(new.heat.values, axes=["sample", "-lat", "lon"]), new.rise.values)
    rising = new.sortby("lat")
    assert_close(model.predict(rising.heat.values, axes=["sample", "+lat", "lon"]), rising.rise)
    assert_close(model.predict(new.heat, points=[[LAT[1], LON[2]]])[:, 0], rising.rise[:, 1, 2])


def test_longitudes_may_start_anywhere_on_their_circle():
    def waves(lon, seed):
        amplitudes = np.random.default_rng(seed).standard_normal((20, 2))
        angles = np.radians(lon)
        fields = [np.array([np.sin(angles + turn), np.cos(angles + turn)]) for turn in (0, 1)]
        return [xr.DataArray(amplitudes @ f, {"lon": lon}, ("run", "lon")) for f in fields]

    space = {"domain": {"lon": [0, 360]}, "periodic": True}
    model = banach.train({"input": space, **EXACT}, data=waves(np.arange(0.0, 360, 30), 0))
    given, expected = waves(np.arange(-180.0, 180, 30), 1)
    xr.testing.assert_allclose(model.predict(given), expected, atol=1e-6)


def test_each_file_of_a_pattern_is_read_by_its_own_labels():
    weather(15, seed=1).to_netcdf("part1.nc")
    weather(15, lat=LAT[::-1], seed=2).transpose("lon", "lat", "run").to_netcdf("part2.nc")
    data = files({"file": "part*.nc", "key": "heat"}, {"file": "part*.nc", "key": "rise"})
    spec = {"input": REGION, **EXACT, "data": data | {"stream": True}}
    assert banach.train(spec).evaluate().worst < 1e-6
    weather(15, lat=STRETCHED, seed=3).to_netcdf("part3.nc")
    with pytest.raises(BanachError, match=r"part3.nc: .* same coordinates on lat"):
        banach.train(spec)


def test_vectors_beside_an_unlabelled_array_are_its_coordinates(folder, cli):
    new = weather(3, lat=LAT[::-1], seed=1)
    content = {"heat": new.heat.values.swapaxes(1, 2), "lat": LAT[::-1], "lon": LON}
    scipy.io.savemat("new.mat", content)
    cli("predict", folder, "--input", "new.mat", "--out", "rise.nc")
    assert_close(xr.load_dataset("rise.nc").rise.sortby("lat"), new.rise.sortby("lat"))


def test_match_position_ignores_the_labels():
    data = weather(30)
    space = {"domain": {"lat": [0, 1], "lon": [0, 1]}}
    with pytest.raises(BanachError, match="match: position"):
        trained(data, input=space)
    assert trained(data, input=space | {"match": "position"}).evaluate().worst < 1e-6


def test_with_unknown_placement_only_the_training_grid_is_answered():
    data, space = weather(30), REGION | {"grid": "unknown"}
    model = banach.train({"input": space, **EXACT}, data=(data.heat.values, data.rise.values))
    assert_close(model.predict(data.heat.values), data.rise.values)
    for options in ({"resolution": 13}, {"points": [[20, 20]]}):
        with pytest.raises(BanachError, match=r"output.grid"):
            model.predict(data.heat.values, **options)
    with pytest.raises(BanachError, match=r"input.grid"):
        model.predict(np.ones((1, 13, 17)), resolution=(7, 9))


@pytest.mark.parametrize(("fill", "level"), [(-999, 0), (-9999.9, 1e5), (1e20, 0), (9999, 0)])
def test_an_undeclared_fill_value_is_named(fill, level):
    data = weather(30)
    data["rise"] += level
    data["rise"][17, 2, 3] = fill
    with pytest.raises(BanachError, match=f"'r0_17'.* holds {fill:g}".replace("+", r"\+")):
        trained(data)


def decay(times, count=12, seed=0):
    x, k = np.linspace(0, 1, 12), np.arange(1, 4)[:, None]
    amplitudes = np.random.default_rng(seed).standard_normal((count, 3))
    values = np.einsum(
        "nk,kt,kx->ntx", amplitudes, np.exp(-0.02 * k**2 * times), np.sin(np.pi * k * x)
    )
    coordinates = {"valid_time": ("valid_time", times, {"units": "s"}), "x": x}
    return xr.Dataset({"u": (("run", "valid_time", "x"), values)}, coordinates)


DECAY = {
    "input": {"domain": {"x": [0, 1]}},
    **EXACT,
    "data": {"kind": "trajectories", "states": {"file": "decay.nc", "key": "u"}},
}


@pytest.mark.parametrize("direction", [1, -1])
def test_a_rollout_goes_forward_from_the_latest_time(cli, direction):
    decay(2.0 * np.arange(6)[::direction]).to_netcdf("decay.nc")
    banach.train(DECAY, "model")
    cli("predict", "model", "--input", "decay.nc", "--steps", 3, "--out", "future.nc")
    expected = decay(np.array([12.0, 14, 16])).u
    xr.testing.assert_allclose(xr.load_dataset("future.nc").u, expected, atol=1e-6)


def test_uneven_times_are_refused():
    decay(np.array([0, 1, 2, 3, 13, 14.0])).to_netcdf("decay.nc")
    with pytest.raises(BanachError, match="steps run from 1 to 10"):
        banach.train(DECAY)

import struct
import sys
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import banach
from banach import progress
from banach.operator.trees import arrays_by_path
from support import TINY_MLP, Interrupt, circle, heat_pairs, write_problem

PATIENCE = 15


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """A run that overfits noise, with its spec and its folder."""
    folder = tmp_path_factory.mktemp("stopped")
    inputs, outputs = heat_pairs(40, circle(32))
    outputs += np.random.default_rng(0).standard_normal(outputs.shape)
    observers = [{"kind": "early-stopping", "patience": PATIENCE}, "tensorboard"]
    training = {"optimizer": "adamw", "learning_rate": 0.03, "schedule": "constant"}
    training |= {"epochs": 600, "validation": 0.3, "observers": observers}
    spec = write_problem(folder, inputs, outputs, **TINY_MLP, training=training)
    return banach.train(spec, folder / "model"), spec, folder / "model"


def test_early_stopping_ends_the_run_its_patience_after_the_best_epoch(stopped):
    errors = [epoch.validation_error for epoch in stopped[0].metadata.history]
    assert len(errors) == np.argmin(errors) + 1 + PATIENCE < 600


def test_early_stopping_resumes_exactly(stopped, tmp_path):
    expected, spec, _ = stopped
    history, often = expected.metadata.history, ["training.checkpoint_seconds=1e-9"]
    with pytest.raises(KeyboardInterrupt):
        banach.train(spec, tmp_path, overrides=often, observers=[Interrupt(len(history) - 3)])
    found = banach.train(spec, tmp_path, resume=True)
    assert [epoch.loss for epoch in found.metadata.history] == [epoch.loss for epoch in history]
    np.testing.assert_equal(
        *jax.device_get([arrays_by_path(m.operator) for m in (found, expected)])
    )


def test_early_stopping_needs_held_out_samples(stopped):
    with pytest.raises(banach.BanachError, match="needs a validation error"):
        banach.train(stopped[1], overrides=["training.validation=0"])


def test_tensorboard_s_log_holds_each_epoch(stopped):
    from tensorboardX.proto.event_pb2 import Event

    content = b"".join(file.read_bytes() for file in (stopped[2] / "tensorboard").iterdir())
    logged = {}
    while content:  # each record is a length, a checksum, an event and a checksum
        (length,) = struct.unpack("<Q", content[:8])
        event, content = Event.FromString(content[12 : 12 + length]), content[16 + length :]
        logged |= {(value.tag, event.step): value.simple_value for value in event.summary.value}
    expected = {
        (tag, epoch.epoch): getattr(epoch, tag)
        for epoch in stopped[0].metadata.history
        for tag in ("loss", "validation_error")
    }
    assert logged == pytest.approx(expected)


def test_redirected_progress_is_a_plain_line_now_and_then(monkeypatch, capsys):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    with progress.progress_bar("Training") as show:
        for clock.now in range(1, 101):
            show(clock.now / 100, "loss 1")
        early = capsys.readouterr().err.splitlines()
    assert early[0] == "Training 2%  loss 1  0:01:38 left"
    assert [line.split()[1] for line in early] == ["2%", "6%", "14%", "30%", "60%", "90%"]
    assert capsys.readouterr().err == "Training 100%  loss 1  after 0:01:40\n"


def test_in_a_notebook_one_display_is_updated_and_names_stay_text(monkeypatch, capsys):
    pages = []

    def display(page, **_):
        pages.append(page["text/html"])
        return SimpleNamespace(update=display)

    monkeypatch.setattr(progress, "Console", lambda **_: SimpleNamespace(is_jupyter=True))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(display=display))
    with progress.progress_bar("<b>") as show:
        show(1, "loss 1")
    assert '&lt;b&gt; <progress value="1.000">' in pages[-1]
    assert capsys.readouterr() == ("", "")

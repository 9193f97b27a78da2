import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import banach
from banach.model.locking import locked
from support import TINY_MLP, Interrupt, circle, heat_pairs, write_problem

NETWORK = [
    f"approximator={json.dumps(TINY_MLP['approximator'])}",
    "training={optimizer: adamw, epochs: 20, checkpoint_seconds: 1e-3}",
]


def contents(folder):
    files = (file for file in folder.iterdir() if file.name != "checkpoint.safetensors")
    return {file.name: file.read_bytes() for file in files}


def test_overwrite_keeps_the_old_model_whole_until_the_new_one_has_finished(tmp_path):
    spec, folder = write_problem(tmp_path), tmp_path / "model"
    banach.train(spec, folder)
    (folder / "report.html").write_text("of the old model")
    before = contents(folder)
    with pytest.raises(banach.BanachError, match="diverged"):
        banach.train(
            spec, folder, overrides=[*NETWORK, "training.learning_rate=1e6"], overwrite=True
        )
    assert contents(folder) == before
    for at, how in ((5, "overwrite"), (12, "resume")):
        with pytest.raises(KeyboardInterrupt):
            banach.train(spec, folder, overrides=NETWORK, observers=[Interrupt(at)], **{how: True})
        assert contents(folder) == before

    banach.train(spec, folder, overrides=NETWORK, resume=True)
    assert [epoch.epoch for epoch in banach.load(folder).metadata.history] == list(range(1, 21))
    assert not {"report.html", "checkpoint.safetensors"} & {f.name for f in folder.iterdir()}


def test_a_folder_that_another_run_holds_is_refused(tmp_path):
    spec = write_problem(tmp_path)
    with locked(tmp_path / "model"), ThreadPoolExecutor(1) as other:
        error = other.submit(banach.train, spec, tmp_path / "model", overwrite=True).exception()
    assert "another run is training" in str(error)


def test_a_file_that_the_spec_reads_is_never_written_over(tmp_path):
    inputs, outputs = heat_pairs(20, circle(8))
    np.savetxt(tmp_path / "history.csv", inputs, delimiter=",")
    spec = write_problem(tmp_path, inputs, outputs, data={"input": {"file": "history.csv"}})
    with pytest.raises(banach.BanachError, match="is also an input"):
        banach.train(spec, tmp_path, overwrite=True)
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "history.csv", delimiter=","), inputs)


@pytest.mark.parametrize("finished", [True, False])
def test_resuming_follows_a_moved_project_and_notices_changed_data(tmp_path, finished):
    (old := tmp_path / "old").mkdir()
    options = {"overrides": [] if finished else NETWORK, "resume": True}
    if finished:
        banach.train(write_problem(old), old / "model", **options)
    else:
        with pytest.raises(KeyboardInterrupt):
            banach.train(write_problem(old), old / "model", observers=[Interrupt(5)], **options)
    new = shutil.move(old, tmp_path / "new")

    changed = write_problem(new, *heat_pairs(40, circle(32), seed=1))
    with pytest.raises(banach.BanachError, match=r"not the data|the data's hash was"):
        banach.train(changed, new / "model", **options)
    assert banach.train(write_problem(new), new / "model", **options).metadata.finished


def test_the_saved_spec_holds_the_default_epochs(tmp_path):
    spec = write_problem(tmp_path, **TINY_MLP, training={"optimizer": "adamw", "batch_size": 20})
    model = banach.train(spec, tmp_path / "model")
    saved = json.loads((tmp_path / "model" / "resolved-spec.json").read_text())
    # A perceptron takes at least 5000 steps, and 30 pairs make two for each epoch.
    assert saved["training"]["epochs"] == len(model.metadata.history) == 2500

from pathlib import Path

import numpy as np
import pytest
from released.make import INPUT

import banach
from support import relative

MODELS = sorted((Path(__file__).parent / "released").glob("format-*/*/"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}/{folder.name}")
def test_a_released_model_opens_and_gives_the_answer_that_it_gave(folder):
    assert (
        relative(banach.load(folder).predict(INPUT), np.loadtxt(folder.with_suffix(".txt"))) < 1e-4
    )

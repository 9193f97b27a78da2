"""Data for the tests of `banach init`, and ways to read what it drafted."""

import re
from pathlib import Path

import numpy as np

X, Y = np.linspace(0, 1, 12), np.linspace(0, 1, 9)


def fields(x=X, y=Y, count=20, seed=0):
    """Smooth functions of shape (count, len(x), len(y)) that are not periodic."""
    amplitudes = np.random.default_rng(seed).standard_normal((count, 3, 3))
    powers = np.arange(3)[:, None]
    return np.einsum("nij,ix,jy->nxy", amplitudes, x**powers, y**powers)


def curves(x=X, count=20, seed=0):
    return fields(x, np.ones(1), count, seed)[..., 0]


def all_pairs(spec):
    """Every pair, as the drafted spec's source reads it."""
    return spec.data.model_copy(update={"test": 0}).training_pairs(spec.problem)


def first_answer(message):
    """The options in the first example of a hint."""
    return re.search(r"give ((--\S+ [^\s;]+ ?)+)", message)[1]


def text():
    return Path("s/spec.yaml").read_text()

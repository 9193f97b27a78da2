"""Banach beside neuraloperator and DeepXDE, on the same cores, data and architectures.

    pip install ".[peers]"
    python benchmarks/peers.py

Each library runs in a process of its own, in turns. The peers' full recipes take most of an hour,
so their errors are kept in the folder and reused; every time is measured afresh.
"""

import argparse
from pathlib import Path

import peer_races
import peer_steps
from machine import describe
from peer_recipes import RACES

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="*", default=peer_steps.CASES)
    parser.add_argument("--races", nargs="*", default=RACES, choices=RACES)
    parser.add_argument("--folder", type=Path, default=Path("runs/peers"))
    options = parser.parse_args()
    print(describe("banach", "jax", "neuraloperator", "deepxde", "torch"), end="\n\n")
    if options.steps:
        peer_steps.report(options.steps)
    if options.races:
        peer_races.report(options.folder, options.races)

"""Banach beside neuraloperator and DeepXDE, on the same device and the same data.

    pip install ".[peers]"
    python benchmarks/peers.py epochs --device gpu    # the same architectures
    python benchmarks/peers.py budgets --minutes 5    # the error after equal time
    python benchmarks/peers.py recipes                # the time to the error of a standard recipe

Each library runs in a process of its own, in turns. Names after the table's choose its rows.
"""

import argparse
from pathlib import Path

import peer_budgets
import peer_epochs
import peer_races
from machine import describe
from peer_recipes import RACES

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["epochs", "budgets", "recipes"])
    parser.add_argument("rows", nargs="*")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--minutes", type=float, default=2, help="of training, for `budgets`")
    options = parser.parse_args()
    print(describe("banach", "jax", "neuraloperator", "deepxde", "torch"), end="\n\n")
    if options.table == "epochs":
        peer_epochs.report(options.rows or None, options.device)
    elif options.table == "budgets":
        rows = options.rows or list(peer_budgets.CONTESTS)
        peer_budgets.report(rows, options.minutes, options.device)
    elif options.device == "cpu":
        peer_races.report(Path("runs/peers"), options.rows or list(RACES))
    else:
        parser.error("the standard recipes run only on a CPU")

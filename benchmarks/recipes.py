"""What each way of taking fewer steps is worth, for equal time, on three problems.

    python benchmarks/recipes.py FOLDER

The errors are on the validation split, since defaults are chosen by them.
"""

import sys
from pathlib import Path

import banach
from banach.model.history import read_history
from machine import table_head

SHARED = ["training={minutes: 0.33, optimizer: soap, calibration: 0, validation: 0.1}"]
PROBLEMS = {
    "FNO, Burgers": ("fno", []),
    "FNO, Darcy 43²": (
        "darcy",
        ["data.resolution=43", "encoder.width=16", "approximator.modes=6", "training.batch_size=8"],
    ),
    "DeepONet, Burgers": ("deeponet", []),
}
VARIANTS = {
    "SOAP, cosine, augmented": [],
    "AdamW": ["training.optimizer=adamw"],
    "`linear` schedule": ["training.schedule=linear"],
    "`plateau` schedule": ["training.schedule=plateau"],
    "`averaging: 0.03`": ["training.averaging=0.03"],
    "`constant`, `averaging: 0.1`": ["training.schedule=constant", "training.averaging=0.1"],
    "`coarse-to-fine`": ["training.objective=coarse-to-fine"],
    "No augmentation": ["training.augment=false"],
}

if __name__ == "__main__":
    print(table_head("Recipe", *PROBLEMS))
    for row, (variant, changes) in enumerate(VARIANTS.items()):
        errors = []
        for name, (spec, overrides) in PROBLEMS.items():
            folder = Path(sys.argv[1], name, str(row))
            settings = [*SHARED, "training.schedule=cosine", *overrides, *changes]
            banach.train(banach.load_spec(spec, settings), folder, resume=True)
            errors.append(min(epoch.validation_error for epoch in read_history(folder)))
        print(f"| {variant} | {' | '.join(f'{error:.2g}' for error in errors)} |", flush=True)

"""A Burgers model fine-tuned on 30 pairs at another viscosity, beside one trained on those alone.

python benchmarks/fine_tuning.py
"""

import banach
from machine import describe, table_head

RESOLUTION = "data.resolution=128"
#: Another seed, so that the parent has seen none of these inputs.
FEW = [RESOLUTION, "data.viscosity=0.05", "data.samples=30", "data.seed=1", "training.epochs=300"]


def main() -> None:
    print(describe("banach", "jax"))
    parent = banach.train("burgers", overrides=[RESOLUTION])
    tuned = banach.train("burgers", overrides=FEW, start=parent)
    alone = banach.train("burgers", overrides=FEW)
    print(table_head("Model", "Viscosity", "Pairs", "Seconds", "Error"))
    errors = {}
    for name, model in {"parent": parent, "fine-tuned": tuned, "from nothing": alone}.items():
        data, seconds = model.spec.data, model.metadata.training_seconds
        errors[name] = model.evaluate().relative_l2
        print(
            f"| {name} | {data.viscosity} | {data.samples} | {seconds:.0f} | {errors[name]:.2g} |"
        )
    print(f"\nFine-tuning has {errors['fine-tuned'] / errors['from nothing']:.2f} of the error.")


if __name__ == "__main__":
    main()

"""Run the benchmarks, and print their results as Markdown."""

import argparse
import warnings
from importlib import import_module

from .timing import HEADING

SPEED = ("mlp", "neuron", "prediction", "process", "waits")
OTHERS = ("growth", "features", "accuracy", "wide", "weak_spots", "dated", "honesty")
OTHERS += ("other_tables", "monotone", "explanation", "claims", "scale")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(SPEED + OTHERS)}; all if none")
    parser.add_argument("--effort", default="default", help="for accuracy")
    parser.add_argument("--seed", type=int, default=0, help="for accuracy")
    parser.add_argument("--with-network", action="store_true", help="for scale: 15 minutes more")
    arguments = parser.parse_args()
    parts = arguments.parts or SPEED + OTHERS
    if unknown := set(parts) - {*SPEED, *OTHERS}:
        parser.error(f"no such part: {', '.join(unknown)}")
    warnings.simplefilter("ignore")  # runs of a fixed length are not meant to converge
    if set(parts) & set(SPEED):
        print(HEADING)
    for part in (part for part in SPEED + OTHERS if part in parts):
        print(end="\n" * (part in OTHERS))
        options = {"effort": arguments.effort, "seed": arguments.seed} if part == "accuracy" else {}
        options = {"with_network": arguments.with_network} if part == "scale" else options
        import_module(f".{part}", __package__).run(**options)


if __name__ == "__main__":
    main()

"""Whether the stated error and the 90% intervals hold on fresh rows.

These tables are simulated. `wide` has the coverage and the interval scores on real ones.
"""

import numpy as np

from neurofit import study

from . import hard_tables

_FOR_THE_NEURON = ("wide", "useless_column", "far_rows")
# These fresh rows have lost something, or lie elsewhere, so only their intervals can allow for it.
_NO_STATED_ERROR = ("main_input_blank", "unseen_label", "far_rows")


def stated_and_fresh(make, seed, **options):
    """The stated MAE, the MAE on fresh rows, their coverage, and the study's result."""
    training, fresh = make(np.random.default_rng(seed))
    weight = "count" if "count" in training else None
    options = {
        "model": "neuron" if make.__name__ in _FOR_THE_NEURON else "auto",
        "effort": "fast",
        "loss": "squared_error",  # also for yes or no, whose probability would have no interval
        **options,
    }
    result = study(training, "y", weight=weight, **options)
    predicted = result.model.predict_frame(fresh)
    is_covered = fresh.y.between(predicted.lower, predicted.upper)
    error, coverage = (
        np.average(one, weights=fresh.get("count"))
        for one in (abs(predicted.prediction - fresh.y), is_covered)
    )
    return result.to_dict()["test"]["mae"], error, coverage, result


def run(n_seeds: int = 10) -> None:
    print("| Table | Stated MAE | Fresh MAE | Ratio | Coverage |\n" + "| --- " * 5 + "|")
    for make in hard_tables.TABLES:
        stated, fresh, coverage = np.mean(
            [stated_and_fresh(make, seed)[:3] for seed in range(n_seeds)], axis=0
        )
        ratio = "" if make.__name__ in _NO_STATED_ERROR else f"{fresh / stated:.2f}"
        name = make.__name__.replace("_", " ")
        print(f"| {name} | {stated:.3g} | {fresh:.3g} | {ratio} | {coverage:.0%} |", flush=True)

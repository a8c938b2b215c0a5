"""Whether the stated error and the 90% intervals hold on fresh rows."""

import json
import sys

import numpy as np

from neurofit import NetworkRegressor, study

from . import hard_tables
from .timing import SHARED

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


def _simulated(n_seeds=10):
    print("| Table | Stated MAE | Fresh MAE | Ratio | Coverage |\n" + "| --- " * 5 + "|")
    for make in hard_tables.TABLES:
        stated, fresh, coverage = np.mean(
            [stated_and_fresh(make, seed)[:3] for seed in range(n_seeds)], axis=0
        )
        ratio = "" if make.__name__ in _NO_STATED_ERROR else f"{fresh / stated:.2f}"
        name = make.__name__.replace("_", " ")
        print(f"| {name} | {stated:.3g} | {fresh:.3g} | {ratio} | {coverage:.0%} |", flush=True)


def _real():
    if not (SHARED / "data/wide").exists():
        print("The real tables are skipped: shared/data/wide is absent.")
        return
    sys.path.append(str(SHARED / "bench"))
    import protocol

    peers, rows = json.loads((SHARED / "bench/wide_scores.json").read_text()), []
    print(
        "| Table | Coverage | In the worst fifth | Interval score ÷ CatBoost's |\n"
        + "| --- " * 4
        + "|"
    )
    for name, X, y in protocol.tables(SHARED / "data/wide"):
        runs = []
        for training, test in protocol.splits(len(y)):
            model = NetworkRegressor(random_state=0).fit(X.iloc[training], y.iloc[training])
            runs.append(np.c_[y.iloc[test], model.predict_frame(X.iloc[test]).iloc[:, :3]])
        truth, predicted, lower, upper = np.vstack(runs).T
        is_covered = ((lower <= truth) & (truth <= upper))[np.argsort(predicted)]
        fifths = [one.mean() for one in np.array_split(is_covered, 5) if len(one) >= 100]
        peer = peers[name].get("catboost_cqr", {}).get("interval_score", np.nan)
        rows.append(
            (
                is_covered.mean(),
                min(fifths, default=np.nan),
                protocol.interval_score(truth, lower, upper) / peer,
            )
        )
        print("| {} | {:.1%} | {:.0%} | {:.2f} |".format(name, *rows[-1]), flush=True)
    coverage, fifth, ratio = np.transpose(rows)
    print(
        f"\nCoverage: mean {coverage.mean():.1%}, least {coverage.min():.1%}, least in a fifth "
        f"{np.nanmin(fifth):.0%}. Score ratio: median {np.nanmedian(ratio):.2f}, worst "
        f"{np.nanmax(ratio):.2f}."
    )


def run() -> None:
    _simulated()
    print()
    _real()

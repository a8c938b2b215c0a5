"""The figures by which counts, claims and probabilities are judged."""

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.model.amounts import amount
from neurofit.model.exposure import as_rates
from neurofit.model.model import Model
from neurofit.tables.column import Column
from neurofit.wording import figure

from .scores import metric_by_row


def likelihood_figures(
    model: Model,
    data: Dataset,
    predicted: np.ndarray,
    target: int,
    guessed: np.ndarray | None = None,
) -> dict[str, float]:
    """Empty unless the loss has a link. The deviance is set against that of the `guessed` values,
    or else of the one rate that suits these rows best."""
    if not model.objective.link:
        return {}
    if guessed is None:
        rates = as_rates(data.as_sample(), model.settings)
        guessed = model.objective.best_constant(rates.y, rates.weights) * model.exposures(
            data.table
        )
    known = ~np.isnan(data.y[:, target])
    y, own, guess = (one[known, target] for one in (data.y, predicted, guessed))
    weights = data.row_weights[known]
    loss, of_guess = (
        float(np.average(metric_by_row(model, target, y, one), weights=weights))
        for one in (own, guess)
    )
    if model.objective.is_probability:
        brier = float(np.average((own - y) ** 2, weights=weights))
        return {"log_loss": loss, "brier": brier, "auc": _auc(y, own, weights)}
    return {
        "deviance": loss,
        "deviance_explained": 1 - loss / of_guess if of_guess > 0 else np.nan,
        "actual_total": float(weights @ y),
        "expected_total": float(weights @ own),
    }


def _auc(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a row of 1 is ranked above a row of 0. A tie counts as half."""
    ranks = np.unique(predicted, return_inverse=True)[1]
    ones = np.bincount(ranks, weights * y)
    zeros = np.bincount(ranks, weights * (1 - y))
    n_pairs = ones.sum() * zeros.sum()
    return float(ones @ (zeros.cumsum() - zeros / 2) / n_pairs) if n_pairs else np.nan


def totals_in_words(figures: dict[str, float], target: Column) -> str:
    actual, expected = figures["actual_total"], figures["expected_total"]
    totals = f"{amount(actual, target)} actual against {amount(expected, target)} expected"
    return f"{totals} (a ratio of {figure(actual / expected, 3)})" if expected else totals

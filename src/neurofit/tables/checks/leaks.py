"""Leaks: a target that can be worked out from the inputs, which will not be there in real use."""

import numpy as np

from neurofit.findings import Finding
from neurofit.fronts import spelled_column, takes_column_roles
from neurofit.tables.column import NUMBER
from neurofit.tables.table import Table, used_names

_SAMPLE_ROWS = 1000
_FEWEST_ROWS = 10
_MOST_TERMS = 8
_HANDFUL_ROWS, _MOST_HANDFULS, _MOST_ROWS = 30, 5, 0.9
_NEAR, _NEAR_BESIDE_SPREAD = 0.012, 0.08  # a typical miss, over the target's size and its spread
_ROUNDING = 2e-3  # of the target's deviation: what rounding to a few digits leaves unexplained


def find_leak(table: Table, y: np.ndarray, target: str) -> list[Finding]:
    """A sum or a product of a few columns that gives the target, or a column that ranks like it."""
    places = [place for place, column in enumerate(table.columns) if column.kind == NUMBER]
    n_columns = len(used_names(table.columns))
    if not places or n_columns < 2:
        return []
    every = 1 + len(y) // _SAMPLE_ROWS
    X, y, names = _complete(
        table.values[::every, places], y[::every], [table.names[j] for j in places]
    )
    if len(y) < _FEWEST_ROWS or len(np.unique(y)) < 3:
        return []
    found = _sum(X, y, names, n_columns) or _product(X, y, names) or _same_ranks(X, y, names)
    found = found or _near_copy(X, y, names) or _sum_in_most_rows(X, y, names, n_columns)
    if found is None:
        return []
    formula, columns = found
    how = f"with {spelled_column('drop', ','.join(columns))}" if takes_column_roles() else "of X"
    message = (
        f"{target} {formula}. If that will not be known when you predict, the model is of no use: "
        f"leave {'it' if len(columns) == 1 else 'those columns'} out {how} and fit again."
    )
    return [Finding("leak", message, tuple(columns))]


type Formula = tuple[str, list[str]]


def _complete(
    X: np.ndarray, y: np.ndarray, names: list[str]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """As many columns as leave a third of the rows without a gap, and those rows."""
    rows, kept = ~np.isnan(y), []
    present, n_known = np.isfinite(X), rows.sum()
    for place in np.argsort(-present.sum(axis=0), kind="stable"):
        if (fewer := rows & present[:, place]).sum() >= n_known / 3:
            rows = fewer
            kept.append(place)
    kept.sort()
    return X[rows][:, kept].astype(float), y[rows], [names[place] for place in kept]


def _sum(X: np.ndarray, y: np.ndarray, names: list[str], n_columns: int) -> Formula | None:
    if (fit := _sparse_fit(X, y)) is None:
        return None
    used, weights, constant = fit
    factors = [f"{abs(weight):.4g}" for weight in weights]
    has_constant = abs(constant) > 5 * _ROUNDING * y.std()
    if len(used) == n_columns and (has_constant or set(factors) != {"1"}):
        return None  # a law of all the inputs, which is just what a model should find
    terms = [
        f"{'-' if weight < 0 else '+'} {'' if factor == '1' else factor + ' × '}{names[place]}"
        for place, weight, factor in zip(used, weights, factors, strict=True)
    ]
    if has_constant:
        terms.append(f"{'-' if constant < 0 else '+'} {abs(constant):.4g}")
    return "= " + " ".join(terms).removeprefix("+ "), [names[place] for place in used]


def _sum_in_most_rows(
    X: np.ndarray, y: np.ndarray, names: list[str], n_columns: int
) -> Formula | None:
    """A few mistyped rows spoil a fit to all rows, but seldom each of several small handfuls."""
    n_handfuls = len(y) // _HANDFUL_ROWS
    for first in range(min(n_handfuls, _MOST_HANDFULS) if n_handfuls > 1 else 0):
        rows = slice(first, None, n_handfuls)
        if fit := _sparse_fit(X[rows], y[rows]):
            used, weights, constant = fit
            holds = np.abs(y - constant - X[:, used] @ weights) <= 5 * _ROUNDING * y[rows].std()
            if holds.mean() > _MOST_ROWS and (found := _sum(X[holds], y[holds], names, n_columns)):
                return f"{found[0]} in nearly every row", found[1]
    return None


def _near_copy(X: np.ndarray, y: np.ndarray, names: list[str]) -> Formula | None:
    """The target again, but rounded, a little off, or with a tax added."""
    X, y = X[y != 0], y[y != 0]
    if len(np.unique(y)) < 2 * _FEWEST_ROWS:
        return None
    size = np.median(np.abs(y))
    spread = np.median(np.abs(y - np.median(y)))
    for place in np.flatnonzero(
        np.abs(np.sign(y - np.median(y)) @ np.sign(X - np.median(X, axis=0))) > 0.6 * len(y)
    ):
        steps = [np.diff(np.unique(one)) for one in (X[:, place], y)]
        step = max(one.min() if len(one) >= 4 else 0 for one in steps)
        if np.abs(X[:, place] - y).max() <= 0.501 * step:
            return f"is {names[place]}, but for rounding", [names[place]]
        ratio = np.median(X[:, place] / y)
        miss = np.median(np.abs(y - X[:, place] / (ratio or 1)))
        is_close = miss <= _NEAR * size or abs(ratio - 1) < _NEAR
        if is_close and miss <= _NEAR_BESIDE_SPREAD * spread:
            factor = "" if abs(ratio - 1) < _NEAR else f"{1 / ratio:.3g} × "
            return f"is very nearly {factor}{names[place]}", [names[place]]
    return None


def _product(X: np.ndarray, y: np.ndarray, names: list[str]) -> Formula | None:
    X, y = X[y > 0], y[y > 0]
    positive = np.flatnonzero((X > 0).all(axis=0))
    if len(y) < _FEWEST_ROWS or (fit := _sparse_fit(np.log(X[:, positive]), np.log(y))) is None:
        return None
    used, powers, constant = fit
    columns = [names[place] for place in positive[used]]
    parts = [] if abs(constant) < 0.01 and powers.max() > 0 else [f"× {np.exp(constant):.3g}"]
    for place in np.argsort(powers < 0, kind="stable"):
        power = f"^{abs(powers[place]):.2g}".removesuffix("^1")
        parts.append(f"{'/' if powers[place] < 0 else '×'} {columns[place]}{power}")
    return "= " + " ".join(parts).removeprefix("× "), columns


def _same_ranks(X: np.ndarray, y: np.ndarray, names: list[str]) -> Formula | None:
    if len(np.unique(y)) < 50:
        return None
    order = np.argsort(y)
    lag = max(1, len(y) // 100)  # neighbours may swap through rounding
    steps = np.sign(X[order[lag:]] - X[order[:-lag]])[y[order[lag:]] > y[order[:-lag]]]
    for place in np.flatnonzero(np.abs(steps.mean(axis=0)) > 0.995):
        if np.diff(X[:, place]).std() > 0.1 * X[:, place].std():  # else both just follow the rows
            return f"is a function of {names[place]} alone", [names[place]]
    return None


def _sparse_fit(X: np.ndarray, y: np.ndarray) -> tuple[list[int], np.ndarray, float] | None:
    """The few columns whose weighted sum gives y, with the weights and the constant."""
    centred, offsets = X - X.mean(axis=0), y - y.mean()
    lengths = np.linalg.norm(centred, axis=0)
    units = centred / np.where(lengths > 0, lengths, 1)
    tolerance = _ROUNDING * np.linalg.norm(offsets)
    used: list[int] = []
    remaining, residual = units.copy(), offsets.copy()
    while np.linalg.norm(residual) > tolerance:
        if len(used) >= min(_MOST_TERMS, len(y) // 4, X.shape[1]):
            return None
        sizes = np.maximum(np.einsum("ij,ij->j", remaining, remaining), 1e-12)
        used.append(int(((residual @ remaining) ** 2 / sizes).argmax()))
        direction = remaining[:, used[-1]] / np.sqrt(sizes[used[-1]])
        remaining -= np.outer(direction, direction @ remaining)
        residual -= direction * (direction @ residual)

    def solve(places: list[int]) -> tuple[np.ndarray, float]:
        weights = np.linalg.lstsq(units[:, places], offsets)[0]
        return weights / lengths[places], float(
            np.linalg.norm(offsets - units[:, places] @ weights)
        )

    for place in list(used):  # an early pick may be made needless by later ones
        if (
            len(fewer := [other for other in used if other != place])
            and solve(fewer)[1] <= tolerance
        ):
            used = fewer
    if not used:
        return None
    used.sort()
    weights = solve(used)[0]
    constant = float(y.mean() - X[:, used].mean(axis=0) @ weights)
    # A few giant rows can make any trend look exact, so typical rows must agree too.
    typical_miss = np.median(np.abs(y - constant - X[:, used] @ weights))
    typical_size = np.median(np.abs(y - np.median(y))) or y.std()
    return (used, weights, constant) if typical_miss <= 2 * _ROUNDING * typical_size else None

"""Least squares, step two: coefficients from the factor."""

from dataclasses import dataclass

import numpy as np

from .qr import QRFactor, triangular, triangular_inverse

_INDEPENDENT_SHARE = 1e-9  # of a column's length; the hardest NIST problem has 5e-8
_ROUNDINGS = 8


@dataclass(frozen=True)
class Solution:
    """y = intercepts + inputs · coefficients, in the inputs' own units."""

    coefficients: np.ndarray  # inputs × targets; 0 for a dependent input
    intercepts: np.ndarray
    kept: np.ndarray  # the terms that were solved for, in the factor's order
    root: np.ndarray  # terms × k, with root · rootᵀ the inverse of the (penalised) Gram matrix
    dependent: dict[int, list[int]]  # inputs that add nothing, and the inputs that they repeat

    def with_step(self, factor: QRFactor, step: np.ndarray) -> Solution:
        """Move by a step that is given in the factor's centred terms."""
        slopes = step[factor.has_intercept :]
        shift = step[0] - factor.centres @ slopes if factor.has_intercept else 0
        coefficients, intercepts = self.coefficients + slopes, self.intercepts + shift
        return Solution(coefficients, intercepts, self.kept, self.root, self.dependent)


def solve(factor: QRFactor, alpha: float, units: np.ndarray, precision: float | None) -> Solution:
    """Minimise the mean of half the squared error, plus alpha / 2 · Σ(unit · coefficient)².

    `precision` is the relative rounding of the inputs, which bounds what can be told apart. With
    a penalty it may be None, and then dependent inputs are not looked for.
    """
    n_terms, first = factor.n_terms, int(factor.has_intercept)
    terms, targets = factor.r[:, :n_terms], factor.r[:, n_terms:]
    is_wide = len(terms) < n_terms
    dependent = (
        {} if precision is None or (alpha and is_wide) else _dependent_terms(factor, precision)
    )
    kept = np.arange(n_terms) if alpha else np.delete(np.arange(n_terms), list(dependent))
    if alpha and is_wide:
        root, step = _wide_ridge(factor, alpha, units)
    else:
        penalty = np.diag(np.r_[np.zeros(first), np.sqrt(alpha * factor.weight) * units])
        system = np.hstack([terms[:, kept], targets])
        if alpha:
            system = np.vstack([system, np.pad(penalty, [(0, 0), (0, targets.shape[1])])])
        r = triangular(system)[: len(kept)] if alpha or dependent else system[:n_terms]
        root = np.zeros((n_terms, len(kept)))
        root[kept] = triangular_inverse(r[:, : len(kept)])
        step = root @ r[:, len(kept) :]
        # An inverse is less accurate than substitution; one correction makes up for that.
        step += root @ (r[:, len(kept) :] - r[:, : len(kept)] @ step[kept])
    inputs = {j - first: [i - first for i in of if i >= first] for j, of in dependent.items()}
    start = Solution(np.zeros_like(step[first:]), factor.y_centres, kept, root, inputs)
    return start.with_step(factor, step)


def choose_alpha(factor: QRFactor, units: np.ndarray, n_rows: float) -> float:
    """The penalty with the least generalised cross-validation error."""
    first = int(factor.has_intercept)
    inputs = _scaled_inputs(factor, units)
    squares, left = np.linalg.eigh(inputs @ inputs.T)  # as exact as so coarse a search needs
    targets = factor.r[first:, factor.n_terms :]
    targets = targets / np.maximum(np.linalg.norm(targets, axis=0), 1e-300)
    explained = ((left.T @ targets) ** 2).sum(axis=1)
    curvatures = np.maximum(squares, 0) / factor.weight
    alphas = max(curvatures.sum() / n_rows, 1e-12) * np.logspace(-4, 2, 25)
    fitted = curvatures / (curvatures + alphas[:, np.newaxis])
    residual = (targets**2).sum() - explained.sum() + (1 - fitted) ** 2 @ explained
    # Plain GCV often picks almost no penalty; counting each degree of freedom 1.2 times cures that.
    freedom = n_rows - first - 1.2 * fitted.sum(axis=1)
    scores = np.where(freedom > 0, residual / np.maximum(freedom, 1e-9) ** 2, np.inf)
    return float(alphas[::-1][np.argmin(scores[::-1])])


def _scaled_inputs(factor: QRFactor, units: np.ndarray) -> np.ndarray:
    first = int(factor.has_intercept)
    return factor.r[first:, first : factor.n_terms] / units


def _wide_ridge(factor: QRFactor, alpha: float, units: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ridge in the space that the rows span, at a cost that grows with columns only linearly."""
    first = int(factor.has_intercept)
    r = factor.r
    n_terms = factor.n_terms
    left, singular, right = np.linalg.svd(_scaled_inputs(factor, units), full_matrices=False)
    stiffness = np.sqrt(singular**2 + alpha * factor.weight)
    root = right.T / units[:, np.newaxis] / stiffness
    step = root @ ((left * (singular / stiffness)).T @ r[first:, n_terms:])
    if first:  # back-substitute the intercept's row
        step = np.vstack([(r[0, n_terms:] - r[0, 1:n_terms] @ step) / r[0, 0], step])
        top = np.r_[1, -r[0, 1:n_terms] @ root] / r[0, 0]
        root = np.vstack([top, np.pad(root, [(0, 0), (1, 0)])])
    return root, step


def _dependent_terms(factor: QRFactor, precision: float) -> dict[int, list[int]]:
    """Each term that the earlier ones explain to within rounding, with those that explain it."""
    terms = factor.r[:, : factor.n_terms]
    lengths = np.linalg.norm(terms, axis=0)
    offsets = np.r_[np.zeros(int(factor.has_intercept)), factor.centres] * np.sqrt(factor.weight)
    safe_lengths = np.where(lengths > 0, lengths, 1)
    # A value was rounded before it was centred, so a large offset means coarse rounding.
    noise = _ROUNDINGS * precision * np.hypot(lengths, offsets) / safe_lengths
    columns = terms / safe_lengths
    clearly_apart = np.abs(np.diag(columns)) > _INDEPENDENT_SHARE + 1e3 * noise.max()
    if len(clearly_apart) == len(lengths) and clearly_apart.all():
        return {}

    dependent = {}
    kept: list[int] = []
    basis = np.zeros((len(columns), len(columns)))  # orthonormal rows
    inverse = np.zeros_like(basis)  # from coordinates in the basis to shares of the kept terms
    for term, column in enumerate(columns.T):
        k = len(kept)
        along = basis[:k] @ column
        rest = column - along @ basis[:k]
        rest -= (basis[:k] @ rest) @ basis[:k]  # a second Gram–Schmidt pass, for accuracy
        shares, length = inverse[:k, :k] @ along, np.linalg.norm(rest)
        if (
            k == len(basis)
            or length <= _INDEPENDENT_SHARE + noise[term] + np.abs(shares) @ noise[kept]
        ):
            dependent[term] = [kept[i] for i in np.flatnonzero(np.abs(shares) > 1e-4)]
        else:
            basis[k] = rest / length
            inverse[:k, k] = -shares / length
            inverse[k, k] = 1 / length
            kept.append(term)
    return dependent

"""A neuron's equation, and how well its coefficients are known."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

NORMAL = 10**12  # degrees of freedom at which Student's t is the normal distribution


@dataclass(frozen=True)
class Equation:
    """A neuron's weights in the user's units: inputs × targets, and one intercept per target.

    Standard errors are terms × targets with the intercept first, or None where not valid.
    """

    coefficients: np.ndarray
    intercepts: np.ndarray
    errors: np.ndarray | None = None
    robust_errors: np.ndarray | None = None  # HC3 for least squares, and HC0 behind a link
    degrees_of_freedom: tuple[int, ...] = ()  # for each target
    no_errors_because: str = "they need the exact solver, with no penalty"
    # For each target, an R with R·Rᵀ the covariance behind `errors`, for inputs less their means.
    roots: tuple[np.ndarray, ...] = ()
    n_groups: int = 0  # if `errors` are cluster-robust
    was_sought: bool = False  # whether its terms were chosen on the same rows

    def without_errors(self, because: str) -> Self:
        return replace(self, errors=None, robust_errors=None, roots=(), no_errors_because=because)


def joined(equations: list[Equation]) -> Equation:
    """Those of single targets, as one. It has standard errors only if they all have."""

    def stacked(name: str) -> np.ndarray | None:
        parts = [getattr(one, name) for one in equations]
        return None if any(part is None for part in parts) else np.concatenate(parts, axis=-1)

    whole = Equation(
        np.hstack([one.coefficients for one in equations]),
        np.hstack([one.intercepts for one in equations]),
        stacked("errors"),
        stacked("robust_errors"),
        sum((one.degrees_of_freedom for one in equations), ()),
        roots=sum((one.roots for one in equations), ()),
        n_groups=equations[0].n_groups,
    )
    lacking = [one for one in equations if one.errors is None]
    if not lacking:
        return whole
    return replace(whole, degrees_of_freedom=()).without_errors(lacking[0].no_errors_because)

"""Cluster-robust standard errors, which allow for rows of one group being alike."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.newton import Point, merged_parabolas
from neurofit.engine.least_squares.solve import solve
from neurofit.engine.least_squares.standard_errors import errors_of
from neurofit.engine.parallel.partitions import added
from neurofit.engine.parallel.threads import serial_blas
from neurofit.model.equation import Equation
from neurofit.model.model import Model

from .designs import designs_of
from .glm import sandwich
from .hc3 import as_solved

_FEWEST_GROUPS = 5
_MOST_CLUSTERS = 20_011  # for a table in parts, whose groups are pooled into so many


def with_cluster_errors(model: Model, data: Dataset) -> Equation:
    """The equation of a model that has standard errors. `data` is its training rows, in groups."""
    equation = model.equation
    data = as_solved(model, data)
    roots = []
    counts = []
    assert equation is not None and equation.errors is not None
    has_intercept = bool(model.settings.fit_intercept)
    centres = model.encoder.plan.features["fill"] * has_intercept
    designs = partial(
        designs_of, model.encoder, has_intercept, model.settings.n_jobs, np.zeros(1), centres
    )
    for k in range(len(data.targets)):
        own = data.of_target(k) if len(data.targets) > 1 else data
        point = Point(model.objective, equation.coefficients[:, k], equation.intercepts[k])
        with serial_blas():
            factor = designs(own).fold(point.parabolas, merged_parabolas).factor
            root = solve(
                factor, 0, np.ones(len(centres)), np.finfo(own.table.values.dtype).eps
            ).root
            sums = own.parts(1).fold(
                partial(_by_group, point, designs, own.partitioned is not None), added
            )
        sums = sums[sums[:, -1] > 0, :-1]
        if (n_groups := len(sums)) < _FEWEST_GROUPS:
            return equation.without_errors(f"{n_groups} groups are too few to measure them on")
        # The usual correction for few groups and rows.
        correction = n_groups / (n_groups - 1) * (own.n_rows - 1) / (own.n_rows - root.shape[1])
        roots.append(sandwich(root, correction * sums.T @ sums))
        counts.append(n_groups)
    return replace(
        equation,
        errors=errors_of(factor, roots) * (equation.errors > 0),
        robust_errors=None,
        degrees_of_freedom=tuple(count - 1 for count in counts),
        roots=tuple(roots),
        n_groups=max(counts),
    )


def _by_group(point: Point, designs: partial[Any], is_pooled: bool, part: Dataset) -> np.ndarray:
    """Each group's gradient, and then its number of rows."""
    assert part.groups is not None
    groups = (
        (part.groups % _MOST_CLUSTERS).astype(int)
        if is_pooled
        else np.unique(part.groups, return_inverse=True)[1]
    )
    counts = np.bincount(groups, minlength=_MOST_CLUSTERS * is_pooled)
    (design,) = designs(part).each()
    return np.column_stack([point.gradients_by_group(design, groups, len(counts)), counts])

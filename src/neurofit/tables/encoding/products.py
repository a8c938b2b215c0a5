"""A formula's terms as further sources of an encoder: products of logs, powers and labels."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from neurofit.errors import NeurofitError
from neurofit.tables.column import Column
from neurofit.tables.profile import TableProfile
from neurofit.wording import quoted

from .formula import Formula, Power, Term

_MOST_PRODUCTS = 2000  # of one term
_FLOOR = 1e-3  # of the lowest value in training


@dataclass(frozen=True)
class Factor:
    source: int
    is_log: bool = False
    power: float = 1.0
    floor: float = -np.inf  # a lower number counts as this one, which has a log or a root
    level: int | None = None  # for a label: the factor is 1 for this level, and else 0
    share: float = 0.0  # of that level, which stands in for a blank or an unseen label

    def values(self, rows: np.ndarray) -> np.ndarray:
        x = rows[:, self.source].astype(float)
        if self.level is not None:
            return np.where(x >= 0, x == self.level, self.share)
        x = np.maximum(x, self.floor)
        return (np.log(x) if self.is_log else x) ** self.power

    def name(self, column: Column) -> str:
        if self.level is not None:
            return f"[{column.name} = {column.levels[self.level]}]"
        base = f"log({column.name})" if self.is_log else column.name
        raised = f"({base})" if not self.is_log and set(base) & set("+-*/^") else base
        return {1: base, 0.5: f"sqrt({base})"}.get(self.power, f"{raised}^{self.power:.4g}")


@dataclass(frozen=True)
class Product:
    factors: tuple[Factor, ...]

    def column(self, columns: Sequence[Column]) -> Column:
        return Column(" × ".join(one.name(columns[one.source]) for one in self.factors))

    def values(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # wild rows are refused later
            return np.prod([one.values(rows) for one in self.factors], axis=0)


def least_allowed(one: Power) -> float:
    """The lowest number that has this logarithm or power."""
    return math.ulp(0) if one.is_log or one.power < 0 else 0.0 if one.power % 1 else -np.inf


def products_of(formula: Formula, profile: TableProfile) -> tuple[Product, ...]:
    """One for each term, or with labels for each combination of their levels."""
    products: list[Product] = []
    for term in formula.terms:
        choices = [list(_factors(one, term, formula, profile)) for one in term]
        if math.prod(map(len, choices)) > _MOST_PRODUCTS:
            names = quoted(profile.columns[one.source].name for one in term)
            raise NeurofitError(
                f"The product of {names} has over {_MOST_PRODUCTS:,} combinations of labels. "
                "Group the labels, or leave the term out."
            )
        products += map(Product, product(*choices))
    return tuple(products)


def _factors(one: Power, term: Term, formula: Formula, profile: TableProfile) -> Iterator[Factor]:
    if not profile.columns[one.source].levels:
        least = least_allowed(one)
        yield Factor(
            *one, float(_FLOOR * profile.statistics.low[one.source]) if least > 0 else least
        )
        return
    counted = profile.value_counts[one.source]
    rest = set(term) - {one}
    # Where the rest of the term is in the equation too, it stands for the first level.
    plain = ({Power(one.source)} for one in term if one.source not in formula.replaced)
    first = int(rest in [*plain, *map(set, formula.terms)])
    for level, weight in zip(counted.values[first:], counted.weights[first:], strict=True):
        yield Factor(one.source, level=int(level), share=float(weight / counted.weights.sum()))

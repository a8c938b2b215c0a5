"""Looking for a simple curve: logarithms, powers and products that a small table clearly asks for.

Equations are compared by their likelihood under normal errors, in the target's own units, less a
price for each choice. The price is so high that a straight line seldom gains a term by chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.data.series import find_series
from neurofit.engine.least_squares.qr import triangular
from neurofit.settings import Settings
from neurofit.tables.checks.order import are_years
from neurofit.tables.column import NUMBER
from neurofit.tables.encoding.encoder import VALUE
from neurofit.tables.encoding.formula import parse_terms
from neurofit.tables.encoding.products import products_of

from .plan import FitPlan, plan_fit

_ROWS, _MOST_NUMBERS, _MOST_FEATURES = (8, 3000), 6, 40
_FEWEST_VALUES, _MOST_LEVELS = 4, 6  # of a number that may bend, and of a label in a product
_PRICE = 7.0  # in twice the log-likelihood, plus 2·log(choices) for having tried so many
_PRICE_OF_LOGS = 6.0  # for a whole equation in logarithms, which has no more terms than a line
_PRICE_WITHOUT_WORST = 2.0
_ROWS_PER_TERM, _MOST_STEPS = 3, 5
_LEAST_GAIN, _LEAST_EVIDENCE = 0.02, 1.5  # in predicting left-out rows


@dataclass(frozen=True)
class _Form:
    is_log: bool = False
    terms: tuple[str, ...] = ()
    price: float = 0.0


def with_found_terms(plan: FitPlan, settings: Settings) -> Settings | None:
    """The settings with the best equation's terms and target, or None if that is the plain one."""
    data, encoder = plan.data, plan.encoder
    features = encoder.plan.features
    values = features["source"][features["operation"] == VALUE].tolist()
    numbers = [j for j, one in enumerate(encoder.columns) if one.kind == NUMBER and j in values]
    is_plain = not (
        plan.descent
        or plan.objective.link
        or plan.directions.any()
        or plan.style.exposure is not None
    )
    is_small = (
        _ROWS[0] <= data.n_rows <= _ROWS[1] and len(data.targets) == 1 and len(data) == data.n_rows
    )
    is_simple = 0 < len(numbers) <= _MOST_NUMBERS and len(features) <= _MOST_FEATURES
    if (
        not (is_plain and is_small and is_simple and plan.has_intercept)
        or encoder.words
        or encoder.has_effects
    ):
        return None
    search = _Search(plan, numbers)
    may_log = settings.target_transform == "auto" and data.y.min() > 0
    plain = _Form(is_log=settings.target_transform == "log")
    forms = [plain, *search.in_logarithms(plain, may_log)]
    best = min(map(search.improved, forms), key=search.score)
    if best == plain or not search.is_clearly_better(best, plain):
        return None
    worst = np.abs(search.left_out_errors(plain)).argmax()  # one outlier is no curve
    others = _Search(replace(plan, data=data.take(np.delete(np.arange(len(data)), worst))), numbers)
    if others.score(replace(best, price=_PRICE_WITHOUT_WORST)) > others.score(plain):
        return None
    return replace(settings, terms=best.terms, target_transform="log" if best.is_log else None)


def is_curve(data: Dataset, settings: Settings) -> bool:
    """Whether what could be a lone series is an equation in an evenly stepped number, as when a
    lab sweeps the temperature. Dates and years are always taken as time."""
    is_stated = settings.stated("series") or settings.stated("time")
    if is_stated or not settings.seeks_terms or data.n_rows > _ROWS[1]:
        return False
    past = find_series(data, settings)
    if past is None or len(past.key_places) or len(past.time_places) > 1:
        return False
    time = data.table.columns[past.time_places[0]]
    if time.kind != NUMBER or are_years(time, data.table.column(time.name)):
        return False
    return with_found_terms(plan_fit(settings, data), settings) is not None


class _Search:
    def __init__(self, plan: FitPlan, numbers: list[int]) -> None:
        self.data: Dataset = plan.data.as_sample()
        table, self.profile = self.data.table, self.data.profile()
        self.plain = plan.encoder.encode(table, float)
        self.features = plan.encoder.plan.features
        self.roots = np.sqrt(self.data.row_weights)
        self.numbers = [table.names[j] for j in numbers]
        self.bendable = [
            table.names[j] for j in numbers if len(np.unique(table.values[:, j])) >= _FEWEST_VALUES
        ]
        self.positive = [name for name in self.bendable if np.nanmin(table.column(name)) > 0]
        self.labels = [one.name for one in table.columns if 2 <= len(one.levels) <= _MOST_LEVELS]
        self._columns: dict[str, np.ndarray] = {}
        self._scores: dict[tuple[bool, frozenset[str]], float] = {}

    def in_logarithms(self, plain: _Form, may_log: bool) -> list[_Form]:
        """A power law, an exponential and a logarithmic curve."""
        logs = tuple(f"log({name})" for name in self.positive)
        forms = (
            [_Form(True, logs, _PRICE_OF_LOGS), _Form(True, (), _PRICE_OF_LOGS)] if may_log else []
        )
        return forms + ([_Form(plain.is_log, logs, _PRICE_OF_LOGS)] if logs else [])

    def improved(self, form: _Form) -> _Form:
        for _ in range(_MOST_STEPS):
            changes = list(self._changes(form.terms))
            price = form.price + _PRICE + 2 * np.log(max(1, len(changes)))
            best = min(
                [form, *(_Form(form.is_log, terms, price) for terms in changes)], key=self.score
            )
            if best == form:
                break
            form = best
        return form

    def _changes(self, terms: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
        def shown(name: str) -> str:
            return f"log({name})" if f"log({name})" in terms else name

        columns = self.data.table.columns
        free = [name for name in self.numbers if f"-{name}" not in terms]
        more = [f"{shown(one)}*{shown(other)}" for one, other in combinations(free, 2)]
        more += [f"{shown(name)}*{label}" for name in free for label in self.labels]
        for name in (name for name in self.bendable if name in free):
            more.append(f"{shown(name)}^{3 if f'{shown(name)}^2' in terms else 2}")
            in_others = parse_terms([one for one in terms if one != shown(name)], columns).places
            if name in self.positive and self.data.table.names.index(name) not in in_others:
                others = tuple(term for term in terms if term != shown(name))
                yield others if shown(name) != name else (*others, f"log({name})")
                yield from ((*others, form, f"-{name}") for form in (f"sqrt({name})", f"1/{name}"))
        yield from ((*terms, term) for term in more if term not in terms)

    def _system(self, form: _Form) -> np.ndarray:
        """[1, the terms, the target], weighted."""
        table, y = self.data.table, self.data.y
        replaced = parse_terms(form.terms, table.columns).replaced
        is_kept = (self.features["operation"] != VALUE) | ~np.isin(
            self.features["source"], replaced
        )
        terms = [self._values(term) for term in form.terms if not term.startswith("-")]
        columns = [np.ones(len(y)), self.plain[:, is_kept], *terms, np.log(y) if form.is_log else y]
        return np.column_stack(columns) * self.roots[:, np.newaxis]

    def _values(self, term: str) -> np.ndarray:
        if term not in self._columns:
            formula = parse_terms([term], self.data.table.columns)
            made = np.column_stack(
                [one.values(self.data.table.values) for one in products_of(formula, self.profile)]
            )
            made = np.nan_to_num(made - np.nanmean(made, axis=0))
            self._columns[term] = made / (np.abs(made).max(axis=0) + 1e-300)
        return self._columns[term]

    def score(self, form: _Form) -> float:
        if (key := (form.is_log, frozenset(form.terms))) not in self._scores:
            self._scores[key] = self._deviance(form)
        return self._scores[key] + form.price

    def _deviance(self, form: _Form) -> float:
        try:
            system, n_rows = self._system(form), len(self.data)
        except ValueError:  # a column's name that reads as another term
            return np.inf
        if not np.isfinite(system).all() or (
            form.terms and system.shape[1] - 2 > n_rows / _ROWS_PER_TERM
        ):
            return np.inf
        r = triangular(system)
        noise = (
            r[-1, -1] ** 2 / max(1, n_rows - system.shape[1] + 1) + 1e-24 * r[0, -1] ** 2 + 1e-300
        )
        # The geometric mean puts an error in logarithms into the target's units (Box and Cox).
        stretch = 2 * np.log(self.data.y).mean() if form.is_log else 0
        return float(max(1, n_rows - self.plain.shape[1] - 3) * (np.log(noise) + stretch))

    def is_clearly_better(self, form: _Form, plain: _Form) -> bool:
        """For left-out rows too, and with rows that follow their neighbours counted as fewer."""
        own, before = self.left_out_errors(form), self.left_out_errors(plain)
        gains = np.abs(before) - np.abs(own)
        likeness = np.clip(own[1:] @ own[:-1] / (own @ own + 1e-300), 0, 1)
        worth = (1 - likeness) / (1 + likeness)
        is_exact = own @ own < 1e-4 * (before @ before)
        is_likelier = worth * (self.score(plain) - self.score(replace(form, price=0))) > form.price
        is_sure = gains.mean() * np.sqrt(len(gains)) > _LEAST_EVIDENCE * gains.std()
        return bool(
            own @ own < (1 - _LEAST_GAIN) * (before @ before)
            and (is_exact or (is_likelier and is_sure))
        )

    def left_out_errors(self, form: _Form) -> np.ndarray:
        system, y = self._system(form), self.data.y[:, 0]
        basis, sizes, _ = np.linalg.svd(system[:, :-1], full_matrices=False)
        basis, own = basis[:, sizes > 1e-12 * sizes[0]], system[:, -1]
        errors = (own - basis @ (basis.T @ own)) / np.maximum(1 - (basis**2).sum(axis=1), 1e-6)
        if not form.is_log:
            return errors
        medians = y * np.exp(np.minimum(-errors / self.roots, 50))
        return (y - medians * y.sum() / medians.sum()) * self.roots

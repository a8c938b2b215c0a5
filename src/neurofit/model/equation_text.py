"""A neuron's equation, written out."""

import numpy as np

from neurofit.tables.column import DATE
from neurofit.wording import count, figure, shortened

from .amounts import outcome_name
from .model import Model
from .terms import terms_of

_MOST_TERMS_WRITTEN = 12


def equations(model: Model) -> list[str]:
    """One for each target; a long sum is cut short."""
    return [
        f"{_left_side(model, k)} = {_right_side(model, k)}" for k in range(len(model.target.names))
    ]


def _left_side(model: Model, k: int) -> str:
    column = model.target.columns[k]
    return f"P({outcome_name(column)})" if model.objective.is_probability else column.name


def _right_side(model: Model, k: int) -> str:
    assert model.equation is not None
    activation, logs = model.networks[0].output_activation, model.members[0].view.transform
    terms = terms_of(model)
    intercept = model.equation.intercepts[k]
    spread = 1 if logs or model.objective.link else model.target.spread[k]
    digits = _digits(intercept / (spread or 1))
    pairs = [
        (name, weight)
        for name, weight in zip(terms.names, terms.coefficients[:, k], strict=True)
        if weight
    ]
    exposure = (
        [_bracketed(model.encoder.columns[model.exposure.place].name)] if model.exposure else []
    )
    logged = {
        one.column(model.encoder.columns).name: model.encoder.columns[one.factors[0].source].name
        for one in model.encoder.products
        if [(factor.is_log, factor.power) for factor in one.factors] == [(True, 1)]
    }
    if logs or (activation == "exp" and logged):  # exp(b·log(x)) is x^b
        powers = [
            f"{_bracketed(logged[name])}^{figure(weight, digits)}"
            for name, weight in pairs
            if name in logged
        ]
        rest = _sum(
            [(name, weight) for name, weight in pairs if name not in logged], digits
        ).removeprefix("+ ")
        factor = logs.factor[k] if logs else 1
        if abs(intercept) < 30:
            parts = [figure(factor * np.exp(intercept), 6), *exposure, *powers]
        else:  # as with a year among the terms
            parts = [f"exp({figure(np.log(factor) + intercept, digits)})", *exposure, *powers]
        rest = f"-{rest[2:]}" if rest.startswith("- ") else rest
        return " × ".join([*parts, f"exp({rest})"] if rest else parts)
    total = f"{figure(intercept, digits)} {_sum(pairs, digits)}".rstrip()
    centre, unit = figure(model.target.centre[k], 6), figure(model.target.unit[k], 6)
    forms = {
        "linear": f"({total})" if exposure else total,
        "relu": f"max({centre}, {total})",
        "exp": f"exp({total})",
    }
    forms |= {"sigmoid": f"sigmoid({total})"} if model.objective.is_probability else {}
    return " × ".join(
        [*exposure, forms.get(activation, f"{centre} + {unit} × {activation}({total})")]
    )


def _digits(intercept_in_spreads: float) -> int:
    """A large intercept shows that the terms nearly cancel, so that more digits matter."""
    size = np.nan_to_num(abs(intercept_in_spreads))
    return int(np.clip(4 + np.ceil(np.log10(size + 1)), 6, 15))


def _sum(pairs: list[tuple[str, float]], digits: int) -> str:
    parts = [
        f"{'-' if weight < 0 else '+'} {figure(abs(weight), digits)} × {_bracketed(name)}"
        for name, weight in pairs[:_MOST_TERMS_WRITTEN]
    ]
    return " ".join([*parts, "+ …"] if len(pairs) > len(parts) else parts)


def _bracketed(name: str) -> str:
    return f"[{shortened(name, 44)}]" if " " in name and " × " not in name else shortened(name, 70)


def equation_notes(model: Model) -> list[str]:
    equation = model.equation
    assert equation is not None
    notes = []
    if equation.errors is None:
        notes.append(f"No standard errors: {equation.no_errors_because}.")
    elif equation.n_groups:
        notes.append(
            f"The standard errors are cluster-robust, over {count(equation.n_groups, 'group')}."
        )
    if equation.was_sought:
        caveat = ", so the standard errors and p-values are optimistic"
        notes.append(
            "The equation's form was chosen on these rows"
            f"{'' if equation.errors is None else caveat}."
        )
    if model.members[0].view.transform:
        notes.append(
            "The coefficients are for the target's logarithm. The equation's first number is "
            "scaled so that it predicts the mean."
        )
    if model.encoder.words:
        notes.append("A term such as [name: words] is a score, learned from the column's words.")
    if any(column.kind == DATE for column in model.encoder.columns):
        notes.append("A date counts in days since 1970-01-01.")
    return notes

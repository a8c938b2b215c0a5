"""A fitted model in words and, for a neuron, as a table of coefficients."""

import html
from collections import Counter
from itertools import groupby
from operator import itemgetter
from typing import Any, Self

import numpy as np

from neurofit.wording import aligned, count, figure, listing, printable, shortened

from .equation_text import equation_notes, equations
from .member import Member
from .model import Model
from .terms import terms_of

_HEADINGS = {
    "term": "term",
    "coefficient": "coefficient",
    "std_error": "std. error",
    "hc3_std_error": "HC3 error",
    "robust_std_error": "robust error",
    "lower": "95% from",
    "upper": "to",
    "p_value": "p",
    "hc3_p_value": "HC3 p",
    "robust_p_value": "robust p",
    "rate_ratio": "rate ratio",
    "odds_ratio": "odds ratio",
}


type Term = dict[str, Any]


class Summary(str):
    """Text that prints well and renders in a notebook. `coefficients` has a neuron's table as
    data: a mapping for each term, in which figures that are not valid are None."""

    facts: list[str]
    coefficients: list[Term]

    def __new__(cls, facts: list[str], coefficients: list[Term]) -> Self:
        table = aligned(coefficient_cells(coefficients)) if coefficients else []
        summary = super().__new__(
            cls, "\n".join(map(printable, [*facts, "", *table] if table else facts))
        )
        summary.facts, summary.coefficients = facts, coefficients
        return summary

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.facts, self.coefficients

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        parts = [f"<p>{html.escape(fact)}</p>" for fact in self.facts]
        if self.coefficients:
            headings, *rows = coefficient_cells(self.coefficients)
            parts += [
                "<table>",
                row(headings, "th"),
                *(row(cells, "td") for cells in rows),
                "</table>",
            ]
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def summarise_model(model: Model) -> Summary:
    facts = [
        f"{describe(model)}, predicting {listing(model.target.names)} from "
        f"{count(len(model.encoder.columns), 'column')}; {count(model.n_rows, 'row')}.",
        describe_training(model),
    ]
    if model.does_forecast:
        facts.append(
            "That is for rows within the training dates. Later rows of a known series are "
            "forecast from its past."
        )
    if model.equation:
        facts += equations(model) + equation_notes(model)
    return Summary(
        facts + [finding.message for finding in model.findings], coefficient_table(model)
    )


def describe(model: Model) -> str:
    if model.equation:
        activation = model.networks[0].output_activation
        return f"A {activation} neuron" if activation != "exp" else "A log-linear neuron"
    layouts = Counter(map(_layout, model.active_members))
    if (n_networks := layouts.total()) == 1:
        networks = f"A network ({listing(layouts)})"
    else:
        kinds = listing(f"{n} × {name}" for name, n in layouts.items())
        networks = f"An ensemble of {n_networks} networks ({kinds})"
    if model.rules is None:
        return networks
    return f"{networks}, with threshold rules for {model.rules.share:.0%} of the prediction"


def _layout(member: Member) -> str:
    hidden = "-".join(map(str, member.network.sizes[1:-1]))
    layout = f"{hidden} {member.network.activation}" if hidden else "linear"
    return f"{layout} on the logarithm" if member.view.transform else layout


def describe_training(model: Model) -> str:
    penalty = f", alpha {figure(model.alpha, 3)}" if model.alpha else ""
    if model.solver == "exact":
        by = f"Newton's method (loss: {_loss(model)})" if model.objective.link else "least squares"
        return f"Solved exactly by {by}{penalty}."
    epochs = len(model.history["cost"]) - 1
    rate = f", learning rate {model.learning_rate:g}" if model.learning_rate else ""
    kept = f"; kept epoch {model.kept_epoch:,}" if model.kept_epoch != epochs else ""
    return (
        f"Trained by {model.solver} for {count(epochs, 'epoch')} (loss: "
        f"{_loss(model)}{rate}{penalty}){kept}."
    )


def _loss(model: Model) -> str:
    parameters = (f"{value:g}" for value in vars(model.objective).values() if value is not None)
    return " ".join([model.objective.name.replace("_", " "), *parameters])


def coefficient_table(model: Model) -> list[Term]:
    if (equation := model.equation) is None:
        return []
    first = 0 if model.settings.fit_intercept else 1
    terms = terms_of(model)
    names = ["(intercept)", *terms.names][first:]
    values = np.vstack([equation.intercepts, terms.coefficients])[first:]
    blank = np.full(values.shape, np.nan)
    link = model.objective.link
    columns = {"coefficient": values} | dict.fromkeys(list(_HEADINGS)[2:], blank)
    columns |= dict.fromkeys(["hc3_lower", "hc3_upper", "robust_lower", "robust_upper"], blank)
    if link:
        columns["rate_ratio" if link == "exp" else "odds_ratio"] = np.exp(np.minimum(values, 700))
    robust = "robust_" if link else "hc3_"
    for prefix, errors in (("", equation.errors), (robust, equation.robust_errors)):
        if errors is not None:
            from scipy.special import stdtr, stdtrit  # Student's t; scipy.stats is slow to import

            # An error of 0 marks a dependent term or a perfect fit.
            errors = np.where(errors > 0, errors, np.nan)
            margin = stdtrit(equation.degrees_of_freedom, 0.975) * errors
            p_values = 2 * stdtr(equation.degrees_of_freedom, -np.abs(values / errors))
            figures = {
                "std_error": errors,
                "lower": values - margin,
                "upper": values + margin,
                "p_value": p_values,
            }
            columns |= {prefix + key: column for key, column in figures.items()}
    return [
        {"target": target, "term": name}
        | {
            key: None if np.isnan(column[j, k]) else float(column[j, k])
            for key, column in columns.items()
        }
        for k, target in enumerate(model.target.names)
        for j, name in enumerate(names)
    ]


def coefficient_cells(terms: list[Term]) -> list[list[str]]:
    """The table as text, headings first, without the columns that are empty."""
    shown = {
        key: heading
        for key, heading in _HEADINGS.items()
        if any(term[key] is not None for term in terms)
    }
    has_targets = len({term["target"] for term in terms}) > 1

    def cell(key: str, value: Any) -> str:
        if value == 0 and key.endswith("p_value"):
            return "<1e-300"
        if not isinstance(value, float):
            return shortened(value or "", 44)
        return (
            f"{value:.3g}"
            if key.endswith("p_value")
            else figure(value, 6 if key == "coefficient" else 5 if key.endswith("ratio") else 4)
        )

    rows = [list(shown.values())]
    for target, own in groupby(terms, itemgetter("target")):
        if has_targets:
            rows.append([f"For {shortened(target, 39)}:", *[""] * (len(shown) - 1)])
        rows += [[cell(key, term[key]) for key in shown] for term in own]
    return rows

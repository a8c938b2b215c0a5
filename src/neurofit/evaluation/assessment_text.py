"""An assessment in plain words."""

import numpy as np

from neurofit.model.amounts import amount
from neurofit.wording import count, figure, quote

from .assessment import Assessment, PairedComparison, TargetAssessment
from .likelihood import totals_in_words

_CLEARLY_MORE = 1.15  # times the stated error, which has its own uncertainty


def assessment_lines(
    found: Assessment, weight: str | None = None, rival: str = "the other model"
) -> list[str]:
    weighted = f", weighted by {quote(weight)}" if weight else ""
    lines = []
    for one in found.targets:
        lines += [f"{one.target.name}, on {count(found.n_rows, 'row')}{weighted}:"]
        lines += [f"  {name:<20} {text}" for name, text in _figures(one)]
        if not np.isnan(one.coverage):
            whole = "the weight" if weight else "rows"
            lines.append(f"  within the {found.level:.0%} interval: {one.coverage:.0%} of {whole}")
        lines += ["  The error is worst for:"] if one.segments else []
        for segment in one.segments:
            lean = (
                f", mostly too {'high' if segment.bias > 0 else 'low'}"
                if abs(segment.bias) > segment.mae / 2
                else ""
            )
            error = amount(segment.mae, one.target, 3)
            lines.append(f"    {segment.rows}: {error} on {count(segment.n_rows, 'row')}{lean}")
        lines += [f"  {_verdict(one, one.against, rival)}"] if one.against else []
    return lines


def _figures(one: TargetAssessment) -> list[tuple[str, str]]:
    column, (low, high) = one.target, one.mae_range
    mae = amount(one.figures["mae"], column)
    bias = amount(one.bias * (abs(one.bias) > 1e-9 * one.figures["mae"]), column)
    if high > low:
        ends = f"{amount(low, column)} to {amount(high, column)}"
        mae += f" (this average is known to lie within {ends})"
    if one.bias_range[0] > 0 or one.bias_range[1] < 0:
        bias += f" (predictions are too {'high' if one.bias > 0 else 'low'} on average)"
    else:
        bias += " (within chance)"
    own, figures = one.figures, [("typical error (MAE)", mae)]
    if "auc" in own:
        names = {"log loss": "log_loss", "Brier score": "brier", "AUC": "auc"}
        return [*((name, figure(own[key])) for name, key in names.items()), ("bias", bias)]
    if "deviance" in own:
        explained = f"{figure(own['deviance'])} ({own['deviance_explained']:z.1%} explained)"
        figures[:0] = [("deviance", explained), ("total", totals_in_words(own, column))]
    if not np.isnan(one.stated_mae):
        has_grown = low > _CLEARLY_MORE * one.stated_mae > 0
        growth = (
            f" (it is now {figure(one.figures['mae'] / one.stated_mae, 2)} times that)"
            if has_grown
            else ""
        )
        figures.append(("stated at the fit", amount(one.stated_mae, column) + growth))
    figures += [("bias", bias), ("RMSE", amount(one.figures["rmse"], column))]
    return figures + ([] if np.isnan(r2 := one.figures["r2"]) else [("R²", f"{r2:z.3f}")])


def _verdict(one: TargetAssessment, duel: PairedComparison, rival: str) -> str:
    is_amount = duel.metric == "typical error"
    own, other = (amount(x, one.target) if is_amount else figure(x) for x in (duel.own, duel.other))
    figures = f"its {duel.metric} is {own}, against {other}"
    if not duel.is_beyond_chance:
        return f"The difference from {rival} could be chance: {figures}."
    which = "better" if duel.own < duel.other else "worse"
    return f"It is {which} than {rival} beyond chance: {figures}."

"""Findings: what a user should know before trusting a model."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

# Gravest first.
KINDS = (
    "leak",
    "drift",
    "seen_test_rows",
    "dead_units",
    "not_converged",
    "interrupted",
    "ignored_setting",
    "new_labels",
    "no_better_than_mean",
    "baseline_used",
    "not_forecast",
    "too_few_rows",
    "constant_target",
    "separation",
    "held_at_zero",
    "outliers",
    "censored_values",
    "related_rows",
    "repeated_id",
    "time_order",
    "duplicate_rows",
    "id_column",
    "text_column",
    "more_columns_than_rows",
    "dependent_columns",
    "duplicate_column",
    "constant_column",
    "coded_labels",
    "merged_labels",
    "rare_labels",
    "time_limit",
    "sampled",
)


_FAILURES = ("dead_units", "not_converged")
_SURPRISES = ("no_better_than_mean", "ignored_setting", "new_labels", "separation", "not_forecast")


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message


def warn_of(findings: Iterable[Finding], convergence: type[Warning], stacklevel: int) -> None:
    """Warn of those about training. Failures to converge get the category `convergence`."""
    for finding in findings:
        if finding.kind in (*_FAILURES, *_SURPRISES):
            category = convergence if finding.kind in _FAILURES else UserWarning
            warnings.warn(finding.message, category, stacklevel=stacklevel + 1)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Gravest first, each once. Columns that were left out are not also called dependent."""
    found = sorted(dict.fromkeys(findings), key=lambda finding: KINDS.index(finding.kind))
    redundant = [one for one in found if one.kind in ("duplicate_column", "constant_column")]
    left_out = {name for finding in redundant for name in finding.columns}
    if any(one.kind == "related_rows" for one in found):  # then the error is for new ones
        found = [one for one in found if one.kind != "repeated_id"]
    return [one for one in found if one.kind != "dependent_columns" or set(one.columns) - left_out]

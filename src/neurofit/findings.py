"""Findings: what a user should know before trusting a model."""

from collections.abc import Iterable
from dataclasses import dataclass

# Gravest first.
KINDS = (
    "leak",
    "seen_test_rows",
    "dead_units",
    "not_converged",
    "interrupted",
    "ignored_setting",
    "new_labels",
    "no_better_than_mean",
    "too_few_rows",
    "constant_target",
    "outliers",
    "repeated_id",
    "time_order",
    "duplicate_rows",
    "id_column",
    "more_columns_than_rows",
    "dependent_columns",
    "duplicate_column",
    "constant_column",
    "rare_labels",
    "time_limit",
    "sampled",
)


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    columns: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.message


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(dict.fromkeys(findings), key=lambda finding: KINDS.index(finding.kind))

"""Notes on single predictions: where the model is guessing."""

from collections.abc import Iterator

import numpy as np

from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.table import CATEGORICAL, UNUSED, Table

_MARGIN = 0.25  # of a column's range in training


def doubts(encoder: Encoder, table: Table) -> Iterator[tuple[str, np.ndarray]]:
    """Each note that some row needs, with a mask of those rows."""
    for place, (column, values) in enumerate(zip(encoder.columns, table.values.T, strict=True)):
        if column.kind == UNUSED:
            continue
        is_blank = np.isnan(values)
        if column.kind == CATEGORICAL:
            # A blank label is a label like any other if training had some.
            is_unseen = encoder.unseen_labels(place, values)
            is_blank &= is_unseen
            other = "unseen category in {}", is_unseen & ~is_blank
        else:
            low, high = encoder.ranges[:, place]
            margin = _MARGIN * (high - low) if high >= low else -np.inf
            other = (
                "{} far outside the training range",
                (values < low - margin) | (values > high + margin),
            )
        for note, rows in (("missing {} filled in", is_blank), other):
            if rows.any():
                yield note.format(column.name), rows

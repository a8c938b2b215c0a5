"""A dataset's rows as the exact solver takes them: unscaled features, a block at a time."""

from dataclasses import replace
from functools import partial

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.least_squares.indicators import Indicators
from neurofit.engine.least_squares.qr import Design
from neurofit.engine.parallel.partitions import Partitions
from neurofit.tables.encoding.encoder import IS_LEVEL, Encoder

_FEWEST_ROWS = 5000
_INDICATORS_PER_LABEL = 3  # with fewer, a dense matrix is as quick
_MOST_INDICATORS = 1500  # with more, each block's own Gram matrix takes longer than its rows


def designs_of(
    encoder: Encoder,
    has_intercept: bool,
    n_jobs: int | None,
    y_centres: np.ndarray,
    centres: np.ndarray,
    data: Dataset,
) -> Partitions[Design]:
    parts, writer = data.parts(n_jobs), encoder.in_own_units(centres)
    return parts.mapped(partial(_design, writer, y_centres, has_intercept, parts.jobs_each))


def _design(
    writer: Encoder, y_centres: np.ndarray, has_intercept: bool, n_jobs: int | None, part: Dataset
) -> Design:
    def write_inputs(block: np.ndarray, start: int) -> None:
        writer.encode_into(block, part.table, start)

    centres = writer.plan.features["centre"]
    design = Design(write_inputs, centres, part.y, y_centres, part.weights, has_intercept, n_jobs)
    return (
        replace(design, indicators=_indicators(writer, design, part)) if has_intercept else design
    )


def _indicators(writer: Encoder, design: Design, part: Dataset) -> Indicators | None:
    features, values = writer.plan.features, part.table.values
    if len(part) < _FEWEST_ROWS:
        return None
    is_indicator = (features["operation"] == IS_LEVEL) & (features["source"] < len(writer.columns))
    own = features[is_indicator]
    sources, firsts = np.unique(own["source"], return_index=True)
    if not _INDICATORS_PER_LABEL * len(sources) < len(own) <= _MOST_INDICATORS:
        return None
    if any(writer.unseen_labels(source, values[:, source]).any() for source in sources):
        return None  # whose indicators are fractions
    starts = np.r_[0, own["length"][firsts].cumsum()]
    places = np.full(starts[-1], len(own), np.uint32)
    places[starts[sources.searchsorted(own["source"])] + own["level"]] = np.arange(len(own))
    others = replace(writer, plan=writer.plan._replace(features=features[~is_indicator]))
    dense = _design(others, design.y_centres, True, design.n_jobs, part)
    return Indicators(dense, is_indicator, lambda span: values[span][:, sources], starts, places)

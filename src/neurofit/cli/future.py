"""The rows of `neurofit predict --ahead`."""

import polars as pl

from neurofit.errors import NeurofitError
from neurofit.model.model import Model
from neurofit.reading.read_table import as_series
from neurofit.tables.table import used_names
from neurofit.wording import quoted

_MOST_ROWS = 10_000_000


def future_rows(model: Model, n_ahead: int) -> pl.DataFrame:
    if model.forecaster is None:
        raise NeurofitError(
            "--ahead needs a model of series in time, and this one's table had none. Give a file "
            "of rows, or fit again with --time and --series."
        )
    past = model.forecaster.past
    if n_ahead * max(len(past.values), round(past.windows.seasons.get("week", 1))) > _MOST_ROWS:
        raise NeurofitError(
            f"--ahead {n_ahead} would make over {_MOST_ROWS:,} rows. Ask for fewer."
        )
    table = past.future(model.encoder.columns, n_ahead)
    if others := [name for name in used_names(model.encoder.columns) if name not in table.names]:
        raise NeurofitError(
            f"The model also needs {quoted(others)}, which --ahead cannot know. Give a file of the "
            "future rows with that, or fit again with --drop."
        )
    columns = map(as_series, table.columns, table.values.T, strict=True)
    return pl.DataFrame(
        [
            one.cast(pl.Int64) if one.dtype.is_float() and (one % 1 == 0).all() else one
            for one in columns
        ]
    )

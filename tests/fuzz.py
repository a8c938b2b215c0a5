"""Feed the table reader and the model loader spoiled files, and show all but a NeurofitError.

    python tests/fuzz.py reader|loader [inputs] [first seed]

It is too slow for the test suite. Each input is made here, from a seed that is shown with a fault.
"""

import contextlib
import gzip
import io
import json
import random
import sys
import tempfile
import traceback
import warnings
import zipfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from neurofit import NeurofitError, load, read_table
from neurofit.model.io.storage import MODEL_FILE
from neurofit.reading.files.table_files import Streaming, TableFiles
from neurofit.reading.options import ReadOptions
from neurofit.reading.read import conform_sheet, type_sheets

KINDS = [
    lambda r: f"{r.gauss(0, 100):.2f}",
    lambda r: str(r.randrange(2000)),
    lambda r: f"{r.random() * 1e5:,.2f}".translate(str.maketrans(",.", ".,")),
    lambda r: f"{r.choice('$€')}{r.randrange(99)}",
    lambda r: f"{r.randrange(99)}{r.choice(['%', ' kg', 'A'])}",
    lambda r: f"{r.randrange(32)}/{r.randrange(14)}/{r.choice([24, 2024, 9999])}",
    lambda r: (
        f"20{r.randrange(99):02}-{r.randrange(13):02}-{r.randrange(32):02} {r.randrange(30)}:10"
    ),
    lambda r: f"{r.randrange(70)}:{r.randrange(60):02}",
    lambda r: r.choice(["red", "Red ", "café", "TRUE", "false", "02139"]),
]
ODD_CELLS = [
    *[
        "",
        " ",
        "NA",
        "nan",
        "inf",
        "-inf",
        "1e999",
        "1e-999",
        "-999",
        "9" * 400,
        "Total",
        "mean",
        "#",
        "# note",
    ],
    *[
        '"',
        '""',
        '"a\nb"',
        "\0",
        "\r",
        "\ufeff",
        "\x1f",
        "\u2028",
        "٣",
        "²",
        "½",
        "=1+1",
        "Note:",
        "sep=;",
        "^a.*$",
        "*",
    ],
    *[
        "(1",
        "1,",
        ".",
        "-",
        "$",
        "0000-00-00",
        "Feb 30, 2024",
        "date",
        "a",
        "a (2)",
        "unnamed column 1",
        "column_0",
    ],
]
ODD_VALUES = [
    None,
    True,
    0,
    1,
    -1,
    2,
    7,
    10**6,
    10**30,
    0.5,
    float("nan"),
    float("inf"),
    "",
    "relu",
    "date",
    [],
    {},
    [1],
    [[]],
]


def some_rows(r):
    kinds = r.choices(KINDS, k=r.randint(1, 5))
    rows = [[r.choice([*"abcy", "date", "id"]) for _ in kinds]]
    rows += [[kind(r) for kind in kinds] for _ in range(r.choice([0, 1, 2, 4, 9, 30]))]
    for _ in range(r.choice([0, 1, 2, 5, 12])):
        place = r.randrange(len(rows))
        row, cell = rows[place], r.randrange(len(rows[place]) + 1)
        match r.randrange(6):
            case 0:
                rows.insert(
                    r.randrange(len(rows) + 1),
                    r.choice([row.copy(), [], r.choices(ODD_CELLS, k=r.randint(1, 3))]),
                )
            case 1:
                del row[cell:]
            case _:
                row[cell : cell + 1] = [r.choice(ODD_CELLS)]
    return rows


def spoiled(data, r):
    data = bytearray(data)
    for _ in range(r.choice([1, 1, 2, 8])):
        place = r.randrange(len(data) + 1)
        data[place : place + r.choice([0, 1, 1, 1, 9, 10**6])] = r.randbytes(
            r.choice([0, 1, 1, 1, 4])
        )
    return bytes(data)


def as_workbook(rows, r):
    import xlsxwriter

    whole, changed = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(
        whole, {"strings_to_numbers": True, "nan_inf_to_errors": True, "in_memory": True}
    ) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(changed, "w") as copy:
        for name in source.namelist():
            copy.writestr(
                name, spoiled(source.read(name), r) if r.random() < 0.06 else source.read(name)
            )
    return changed.getvalue()


def as_parquet(rows, r):
    types = [
        pl.String,
        pl.Float64,
        pl.Int8,
        pl.Categorical,
        pl.Binary,
        pl.List(pl.String),
        pl.Date,
        pl.Time,
        pl.Null,
    ]
    frame, stream = pl.DataFrame(), io.BytesIO()
    for place, name in enumerate(rows[0]):
        cells = pl.Series(
            name, [row[place] if place < len(row) else None for row in rows[1:]], pl.String
        )
        with contextlib.suppress(pl.exceptions.PolarsError, DeprecationWarning):
            cells = cells.cast(r.choice(types), strict=False)
        frame = pl.DataFrame({**frame.to_dict(), name: cells})
    frame.write_parquet(stream)
    return stream.getvalue()


def try_reader(r, path):
    rows, form = some_rows(r), r.random()
    if form < 0.8:
        separator, end = r.choice(",,;\t| "), r.choice(["\n", "\n", "\r\n", "\r"])
        text = end.join(
            separator.join(f'"{c}"' if separator in c else c for c in row) for row in rows
        )
        data = text.encode(r.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]), "replace")
        data = gzip.compress(data, mtime=0) if r.random() < 0.05 else data
    else:
        data = as_workbook(rows, r) if form < 0.9 else as_parquet(rows, r)
    path.write_bytes(spoiled(data, r) if r.random() < 0.25 else data)
    options = r.choice(
        [{}] * 6
        + [
            {"decimal": "comma"},
            {"numeric": "a"},
            {"categorical": "a"},
            {"separator": ";"},
            {"dates": "day-first"},
        ]
    )
    if r.random() < 0.75:
        read_table(path, **options)
        return
    paths = [path]
    if r.random() < 0.4:
        paths.append(path.with_name("second"))
        paths[1].write_text(
            "\n".join(",".join(row) for row in [rows[0], *r.choice([rows, some_rows(r)])[1:]])
        )
    table = TableFiles(
        paths, ReadOptions(**options), Streaming(r.random() < 0.8, r.choice([1, 3, 50]))
    ).open([])
    columns = type_sheets(table.sheets, table.options, table.names.names, []).table.columns
    for sheet in filter(None, table.parts(table.names.names, ["a"]).each() if table.parts else ()):
        conform_sheet(sheet, table.options, columns)


FIXTURES = Path(__file__).parent / "model_files"


def places_in(value):
    for key in (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    ):
        yield value, key
        yield from places_in(value[key])


def altered(tensor, r):
    match r.randrange(6):
        case 0:
            return r.choice(
                [tensor[:0], tensor[:-1], tensor.T, tensor[None], np.concatenate([tensor, tensor])]
            )
        case 1:
            return tensor.astype(r.choice([np.int64, np.float32, np.float64, np.uint8, bool]))
    tensor = tensor.copy()
    if tensor.size:
        tensor.flat[r.randrange(tensor.size)] = np.array(
            r.choice([0, 1, -1, 3, 5, 99, 1e9, 2.0**62, 1e300, np.nan, np.inf])
        ).astype(tensor.dtype)
    return tensor


def try_loader(r, path):
    """Most files get a right checksum, so that the fault lies deeper. What loads is also used."""
    original = r.choice(sorted(FIXTURES.glob("*/*.neurofit")))
    if r.random() < 0.15:
        path.write_bytes(spoiled(original.read_bytes(), r))
    else:
        text, tensors, version = MODEL_FILE.read(original)
        description = json.loads(text)
        for _ in range(r.choice([1, 1, 1, 3])):
            holder, key = r.choice(list(places_in(description)))
            if (choice := r.random()) < 0.35:
                name = r.choice(sorted(tensors))
                tensors[name] = altered(np.atleast_1d(tensors[name]), r)
            elif choice < 0.45:
                del holder[key]
            else:
                holder[key] = json.loads(
                    json.dumps(r.choice([*ODD_VALUES, {"tensor": r.choice(sorted(tensors))}]))
                )
        replace(MODEL_FILE, version=version).write(path, json.dumps(description), tensors)
    model, rows = (
        load(path),
        pl.read_csv(original.with_name("rows.csv"), try_parse_dates=True, n_rows=3),
    )
    model.summary()
    predicted = model.predict(rows)
    assert np.isfinite(predicted).all()
    model.predict_interval(rows)
    model.save(path)
    model.partial_fit(rows, predicted)


if __name__ == "__main__":
    attempt = {"reader": try_reader, "loader": try_loader}[sys.argv[1]]
    n_inputs, first = [*map(int, sys.argv[2:]), *[20_000, 0][len(sys.argv) - 2 :]]
    warnings.simplefilter("ignore")
    outcomes = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first, first + n_inputs):
            try:
                attempt(random.Random(seed), Path(folder, "input"))
                outcome = "read"
            except NeurofitError:
                outcome = "refused"
            except (Exception, pl.exceptions.PanicException) as error:
                own = [
                    frame
                    for frame in traceback.extract_tb(error.__traceback__)
                    if "site-packages" not in frame.filename
                ]
                outcome = (
                    f"{type(error).__name__} at {Path(own[-1].filename).name}:{own[-1].lineno}"
                )
                if outcome not in outcomes:
                    print(f"seed {seed}: {outcome}: {str(error)[:150]!r}", flush=True)
            outcomes[outcome] += 1
    print(dict(outcomes))
    sys.exit(len(outcomes.keys() - {"read", "refused"}))

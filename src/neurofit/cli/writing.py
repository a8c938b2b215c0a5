"""Writing predicted rows as CSV, JSON, Parquet or a workbook, in which text stays text."""

import codecs
import io
import json
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

import polars as pl

from neurofit.errors import NeurofitError
from neurofit.files import scratch_space
from neurofit.reading.files.delimited import ONE_COLUMN
from neurofit.reading.files.json_files import JSON, JSON_LINES
from neurofit.reading.layout.sheet import Sheet
from neurofit.reading.options import ReadOptions
from neurofit.reading.schema.locale import Locale
from neurofit.wording import printable

_FORMULA_START = r"^\s*[=+@-]|^[\t\r]"
# A signed number, perhaps with a unit, is no formula; nor is a lone dash.
_HARMLESS = r"^\s*[-+]\s?\p{Sc}?[\d.,' \u{a0}\u{202f}]*([eE][-+]?\d+)?\s?[\p{L}\p{Sc}%°/]{0,6}\s*$"
_RECORD = "\0record"  # a name that no column has
_BATCH_ROWS = 100_000
_MOST_SHEET_ROWS, _MOST_SHEET_COLUMNS, _MOST_CELL_CHARACTERS = 1_048_575, 16_384, 32_767
_MOST_DIGITS = 15  # that a float keeps

CSV, PARQUET_FILE, XLSX = "csv", "parquet", "xlsx"
_BY_SUFFIX = {".csv": CSV, ".tsv": CSV, ".txt": CSV, ".parquet": PARQUET_FILE, ".pq": PARQUET_FILE}
_BY_SUFFIX |= {".xlsx": XLSX, ".json": JSON, ".jsonl": JSON_LINES, ".ndjson": JSON_LINES}


@dataclass(frozen=True)
class Dialect:
    """How the input was written, so that the program which saved it can open the output."""

    separator: str = ","
    has_decimal_comma: bool = False
    has_byte_order_mark: bool = False

    @classmethod
    def of(cls, sheet: Sheet, options: ReadOptions) -> Self:
        if sheet.separator is None:
            return cls()
        mark = options.decimal or Locale(sheet, options).decimal
        has_decimal_comma = mark == "comma" or (mark is None and sheet.separator == ";")
        is_one_column = sheet.separator == ONE_COLUMN
        separator = (";" if has_decimal_comma else ",") if is_one_column else sheet.separator
        return cls(
            separator if separator.isascii() else ",", has_decimal_comma, sheet.has_byte_order_mark
        )


def output_format(path: Path | None, as_json: bool) -> str | None:
    """None if it is to be the input's."""
    suffix = path.suffix.lower() if path else ""
    if suffix in (".xls", ".ods", ".gz", ".zip"):
        raise NeurofitError(
            f"Cannot write {path} in that format. Name a .xlsx, .parquet, .json or .csv file."
        )
    stated = _BY_SUFFIX.get(suffix)
    if as_json and stated not in (None, JSON, JSON_LINES):
        raise NeurofitError(f"--json cannot write {path}. Name a .json or .jsonl file.")
    return stated or (JSON if as_json else None)


def write_frames(
    frames: Iterable[pl.DataFrame], stream: BinaryIO, file_format: str, dialect: Dialect
) -> None:
    if file_format == CSV:
        for number, frame in enumerate(frames):
            _write_csv(frame, stream, dialect, is_first=number == 0)
        return
    if file_format in (JSON, JSON_LINES):
        _write_json(frames, stream, dialect, is_array=file_format == JSON)
        return
    from xlsxwriter.exceptions import FileCreateError

    write = _write_parquet if file_format == PARQUET_FILE else _write_workbook
    with scratch_space():
        folder = tempfile.TemporaryDirectory()
    with folder:
        typed = (pl.DataFrame([_typed(one, dialect) for one in frame]) for frame in frames)
        try:
            write(typed, stream, Path(folder.name))
        except (pl.exceptions.ComputeError, FileCreateError) as error:  # they wrap an OSError
            raise OSError(str(error).splitlines()[0]) from error


def _write_csv(frame: pl.DataFrame, stream: BinaryIO, dialect: Dialect, is_first: bool) -> None:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""
    batches = list(
        pl.DataFrame([_as_cells(column, stream.isatty()) for column in frame]).iter_slices(
            _BATCH_ROWS
        )
    )
    if is_first:
        names = (pl.Series(str(j), [name]) for j, name in enumerate(frame.columns))
        batches.insert(0, pl.DataFrame([_as_cells(name, stream.isatty()) for name in names]))
        stream.write(
            codecs.BOM_UTF8 if dialect.has_byte_order_mark and not stream.isatty() else b""
        )
    for batch in batches:
        text = batch.write_csv(
            include_header=False,
            separator=dialect.separator,
            decimal_comma=dialect.has_decimal_comma,
            null_value='""' if dialect.separator == " " else "",
        )
        stream.write(text.encode())  # Python's own write, so that a failure raises as it should


def _write_json(
    frames: Iterable[pl.DataFrame], stream: BinaryIO, dialect: Dialect, is_array: bool
) -> None:
    """A record on each line."""
    before = "[\n" if is_array else ""
    for frame in frames:
        typed = pl.DataFrame([_typed(one, dialect) for one in frame if one.name != _RECORD])
        lines = typed.write_ndjson().removesuffix("\n").split("\n")
        if _RECORD in frame.columns:
            pairs = zip(frame[_RECORD], lines, strict=True)
            lines = [ours if given == "{}" else f"{given[:-1]},{ours[1:]}" for given, ours in pairs]
        if stream.isatty():  # JSON itself escapes only the first 32 control characters
            lines = [json.dumps(json.loads(line)) for line in lines]
        between = ",\n" if is_array else "\n"
        stream.write((before + between.join(lines)).encode())
        before = between
    stream.write(b"\n]\n" if is_array else b"\n")


def as_records(records: Sequence[dict[str, object]], taken: Sequence[str]) -> pl.Series:
    """The input's records as JSON, for the output to carry just as they were."""
    renamed = (
        {f"{key} (2)" if key in taken else key: cell for key, cell in one.items()}
        for one in records
    )
    return pl.Series(_RECORD, [json.dumps(one, separators=(",", ":")) for one in renamed])


def _write_parquet(frames: Iterable[pl.DataFrame], stream: BinaryIO, folder: Path) -> None:
    """By way of a file for each frame, since a column may be numbers in one and text in the
    next."""
    scans = []
    for number, frame in enumerate(frames):
        frame.write_parquet(folder / str(number))
        scans.append(pl.scan_parquet(folder / str(number), glob=False))
    pl.concat(scans, how="vertical_relaxed").sink_parquet(folder / "all")
    with (folder / "all").open("rb") as whole:
        shutil.copyfileobj(whole, stream)


def _write_workbook(frames: Iterable[pl.DataFrame], stream: BinaryIO, folder: Path) -> None:
    import xlsxwriter

    as_text = dict.fromkeys(["strings_to_formulas", "strings_to_urls"], False)
    options = {
        "constant_memory": True,
        "tmpdir": str(folder),
        "remove_timezone": True,
        "nan_inf_to_errors": True,
    }
    content, n_rows = io.BytesIO(), 0
    with xlsxwriter.Workbook(content, as_text | options) as book:
        sheet = book.add_worksheet("predictions")
        # Even with strings_to_formulas off, {=A1} would be written as a formula.
        sheet.add_write_handler(str, lambda own, *cell: own.write_string(*cell))
        formats = {
            pl.Date: "yyyy-mm-dd",
            pl.Datetime: "yyyy-mm-dd hh:mm:ss",
            pl.Time: "hh:mm:ss",
            pl.Duration: "[h]:mm:ss",
        }
        for frame in frames:
            _check_fits_a_sheet(frame, n_rows)
            if not n_rows:
                sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
                for j, kind in enumerate(frame.dtypes):
                    style = formats.get(kind.base_type())
                    sheet.set_column(
                        j, j, 18 if style else 12, style and book.add_format({"num_format": style})
                    )
            plain = pl.DataFrame([one if _is_plain(one) else _as_text(one) for one in frame])
            for row in plain.iter_rows():
                n_rows += 1
                sheet.write_row(n_rows, 0, row)
    stream.write(content.getvalue())


def _check_fits_a_sheet(frame: pl.DataFrame, n_earlier: int) -> None:
    is_long = any(
        (one.str.len_chars() > _MOST_CELL_CHARACTERS).any()
        for one in frame.select(pl.col(pl.String))
    )
    if is_long or n_earlier + frame.height > _MOST_SHEET_ROWS or frame.width > _MOST_SHEET_COLUMNS:
        raise NeurofitError(
            f"A worksheet holds {_MOST_SHEET_ROWS:,} rows, and {_MOST_CELL_CHARACTERS:,} "
            "characters "
            "in a cell. This needs more: name a .csv or .parquet file."
        )


def _typed(column: pl.Series, dialect: Dialect) -> pl.Series:
    """Text as numbers or dates, if all its cells are plainly such and nothing is lost by that."""
    if column.dtype != pl.String or not len(text := column.replace("", None).drop_nulls()):
        return column
    mark = "," if dialect.has_decimal_comma else r"\."
    is_number = text.str.contains(
        rf"^-?(0|[1-9][0-9]{{0,{_MOST_DIGITS - 1}}})({mark}[0-9]+)?([eE][-+]?[0-9]+)?$"
    )
    if is_number.all():
        numbers = column.str.replace(",", ".")
        return numbers.cast(
            pl.Int64 if text.str.contains(r"^-?[0-9]+$").all() else pl.Float64, strict=False
        )
    dates = column.str.to_date("%Y-%m-%d", strict=False)
    return dates if dates.count() == len(text) and (text.str.len_bytes() == 10).all() else column


def _is_plain(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype.is_temporal() or column.dtype == pl.Boolean


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    return pl.Series(
        column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String
    )


def _as_cells(column: pl.Series, for_terminal: bool) -> pl.Series:
    if _is_plain(column) and column.dtype != pl.Duration:
        return column
    text = _as_text(column)
    if (text == "").any():
        text = text.replace("", None)  # Polars would write a pair of quotes
    if for_terminal:
        text = text.map_elements(printable, pl.String)
    if text.cast(pl.Float64, strict=False).null_count() == text.null_count():
        return text
    has_digit = text.str.contains(r"\d|^\s*-+\s*$")
    is_formula = text.str.contains(_FORMULA_START) & ~(text.str.contains(_HARMLESS) & has_digit)
    return ("'" + text).zip_with(is_formula.fill_null(False), text).alias(column.name)

"""What is too large to be a real table. Each check comes before the memory would be spent."""

from neurofit.errors import NeurofitError
from neurofit.wording import quote

MAX_COLUMNS = 10_000
MAX_CELL_CHARACTERS = 131_072  # Python's csv module has this limit too
MAX_LINE_BYTES = 4_000_000
MAX_UNPACKED_BYTES, MAX_PACKING_RATIO = 250_000_000, 200  # a file may pass one of them
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise NeurofitError(
            f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep fewer columns, or check that rows and columns are not swapped."
        )


def check_cell_length(column: str, longest: int) -> None:
    if longest > MAX_CELL_CHARACTERS:
        raise NeurofitError(
            f"A cell in column {quote(column)} has {longest:,} characters, and the limit is "
            f"{MAX_CELL_CHARACTERS:,}. Leave that column out."
        )


def line_too_long(line: int) -> NeurofitError:
    return NeurofitError(
        f"Line {line:,} is longer than the limit of {MAX_LINE_BYTES / 1e6:g} MB. "
        "Check that the file is a table, with a line for each row."
    )


def check_unpacked_size(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(MAX_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise NeurofitError(
            f"{name} unpacks to over {MAX_UNPACKED_BYTES / 1e6:g} MB and over {MAX_PACKING_RATIO} "
            "times its size, which is the limit. If it really is a table, give it as plain CSV."
        )


def check_workbook_size(unpacked: int) -> None:
    if unpacked > MAX_WORKBOOK_BYTES:
        raise NeurofitError(
            f"The workbook unpacks to {unpacked / 1e9:.1f} GB, and the limit is "
            f"{MAX_WORKBOOK_BYTES / 1e9:g} GB. Save the table as CSV."
        )


def check_sheet_span(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_SHEET_CELLS:
        raise NeurofitError(
            f"A sheet spans {n_rows:,} rows by {n_columns:,} columns, and the limit is "
            f"{MAX_SHEET_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
        )

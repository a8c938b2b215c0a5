"""What a workbook says of its cells beside their values: merged ranges, and formulas with none."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from neurofit.errors import NeurofitError
from neurofit.reading.layout.grid import MergedRange

from .workbook_size import column_number

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c\s[^>]*?\br="([A-Z]+)(\d+)"([^>]*)>\s*<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</(?:\w+:)?f>)'
    rb"\s*(?:<(?:\w+:)?v>([^<]*))?"
)


@dataclass(frozen=True)
class SheetMarkup:
    merges: Sequence[MergedRange] = ()
    uncalculated: dict[int, list[int]] = field(default_factory=dict)  # rows by column, from 0


def read_markup(data: bytes) -> dict[str, SheetMarkup]:
    """By sheet. The old xls format always holds its formulas' values."""
    try:
        if not data.startswith(b"PK"):
            return {name: SheetMarkup(merges) for name, merges in _merges(data).items()}
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                return {}
            book = archive.read("xl/workbook.xml")
            # Programs that cannot calculate write 0, and say that Excel should on opening.
            was_calculated = b"calcPr" in book and b"fullCalcOnLoad" not in book
            uncalculated, has_merges = {}, False
            for name, part in _sheet_parts(archive, book):
                content = archive.read(part)
                uncalculated[name] = _uncalculated(content, was_calculated)
                has_merges |= b"mergeCell " in content
        merges = _merges(data) if has_merges else {}
    except (KeyError, ElementTree.ParseError, CalamineError) as error:
        raise NeurofitError(f"This is not a workbook that can be read ({error}).") from error
    return {name: SheetMarkup(merges.get(name, ()), own) for name, own in uncalculated.items()}


def _merges(data: bytes) -> dict[str, list[MergedRange]]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    return {
        name: book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges or []
        for name in book.sheet_names
    }


def _sheet_parts(archive: zipfile.ZipFile, book: bytes) -> Iterator[tuple[str, str]]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links}
    for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
        link = next((value for name, value in sheet.items() if name.endswith("}id")), None)
        yield sheet.attrib["name"], posixpath.join("/xl", targets[link]).lstrip("/")


def _uncalculated(content: bytes, was_calculated: bool) -> dict[int, list[int]]:
    formulas = _FORMULA_CELL.findall(content) if re.search(rb"[<:]f[ >/]", content) else []
    are_placeholders = not was_calculated and all(value in (b"", b"0") for *_, value in formulas)
    rows: dict[int, list[int]] = {}
    for letters, number, traits, value in formulas:
        if are_placeholders or (not value and b't="str"' not in traits):  # else it gave ""
            rows.setdefault(column_number(letters.decode()) - 1, []).append(int(number) - 1)
    return rows

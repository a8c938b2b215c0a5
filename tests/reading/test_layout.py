"""Finding the table among what stands around it."""

import datetime

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
import xlwt

from neurofit import NeurofitError, read_table, study

ROWS = [[f"n{n}", n % 7 + 0.5, n * n % 11] for n in range(12)]
NAMES = ["name", "age", "mass"]
EXPECTED = dict(zip(NAMES, map(list, zip(*ROWS, strict=True)), strict=True))


def as_text(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def read_book(tmp_path):
    def write_and_read(rows, change=lambda sheet: None):
        with xlsxwriter.Workbook(tmp_path / "book", {"default_date_format": "yyyy-mm-dd"}) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
            change(sheet)
        return read_table(tmp_path / "book").to_dict(as_series=False)

    return write_and_read


@pytest.mark.parametrize(
    "above",
    [
        [["Herd list"], ["Keeper", "Barn two", "Season"], ["Draft"]],
        [["Keeper:", "Barn two", "spring"]],
        [["Weighed in spring", " before the feed", " by the vet."]],
        [["A note", "that is", "far wider", "than", "the", "table", "below", "it"], []],
        [["Find", "Age", "Mass"], ["n3", 3.5, 9], []],
        [["Look up", "n3"], ["Mass", 9], [], ["", "Measured", ""]],
    ],
    ids=range(6),
)
def test_notes_and_boxes_above_the_header(above, read, read_book):
    assert read(as_text(*above, NAMES, *ROWS)) == read_book([*above, NAMES, *ROWS]) == EXPECTED


def test_a_box_above_a_header_of_two_rows(read):
    box = [["Region", "Year", "Low", "High", "Gap"], ["North", 2020, 1, 3, 2], []]
    header = [["", "Size", "", "Price", ""], ["name", "min", "max", "min", "max"]]
    table = read(as_text(*box, *header, *([*row, 1, 2] for row in ROWS)))
    assert list(table) == ["name", "Size min", "Size max", "Price min", "Price max"]
    assert table["name"] == EXPECTED["name"]


def test_prose_above_aligned_columns(read):
    prose = "Hill farm\nGrid 12E, 80 m high, on clay\nGaps are dashes\n"
    lines = [NAMES, ["", "yr", "kg"], *ROWS]
    assert read(prose + "".join("{:>6}{:>7}{:>7}\n".format(*row) for row in lines)) == EXPECTED


@pytest.mark.parametrize(
    "between",
    [[[], ["Whole herds"], NAMES], [["Whole herds"], NAMES], [[], ["herd", "size", "feed"]]],
)
def test_a_second_table_is_not_pooled_into_the_first(between, tmp_path):
    (tmp_path / "t").write_text(as_text(NAMES, *ROWS, *between, ["a", 900, 800], ["b", 700, 600]))
    result = study(tmp_path / "t", "mass", model="neuron").to_dict()
    assert result["rows"] == 12 and "Read only the first table" in result["assumed"][0]


def test_the_next_page_is_the_same_table(read):
    pages = [["Herd list, page 1"], NAMES, *ROWS[:6], [], ["Herd list, page 1"], NAMES, *ROWS[6:]]
    assert read(as_text(*pages)) == EXPECTED


def test_merged_cells_fill_their_range(read_book, read, tmp_path):
    def merge(sheet):
        sheet.merge_range(0, 1, 0, 3, "A title")
        sheet.merge_range(2, 1, 4, 1, "North")

    expected = ["North"] * 3 + EXPECTED["name"][3:]
    assert read_book([NAMES, *ROWS], merge)["name"] == expected
    book = xlwt.Workbook()
    sheet = book.add_sheet("data", cell_overwrite_ok=True)
    for (i, j), cell in np.ndenumerate(np.array([NAMES, *ROWS], object)):
        sheet.write(i, j, cell)
    sheet.write_merge(1, 3, 0, 0, "North")
    book.save(tmp_path / "xls")
    assert read((tmp_path / "xls").read_bytes())["name"] == expected


def test_formulas_that_were_never_calculated_are_named(read_book):
    with pytest.raises(NeurofitError, match="'mass' holds formulas that were never calculated"):
        read_book([NAMES, *([name, age, "=C3*2"] for name, age, _ in ROWS)])
    assert (
        read_book([NAMES, *ROWS], lambda sheet: sheet.write_formula(2, 3, "=C3*2", None, 5))[
            "mass"
        ][0]
        == 5
    )


def test_dates_that_excel_half_swapped_are_put_right(read_book):
    days = pd.date_range("2023-01-02", periods=30, freq="3D").date.tolist()
    cells = [
        day.strftime("%d/%m/%Y") if day.day > 12 else day.replace(month=day.day, day=day.month)
        for day in days
    ]
    assert read_book([["day", "x"], *([cell, 1] for cell in cells)])["day"] == days
    firsts = [days[0].replace(month=month) for month in range(1, 13)]
    assert (
        read_book([["day", "x"], *([cell, 1] for cell in [*firsts, "25/12/2023"])])["day"][:12]
        == firsts
    )


def test_a_quoted_address_on_two_lines(read):
    address = "Flat 2, The Mill\n14, High St, Leeds, LS1"
    assert read(f'home,x\n"{address}",1\nElm Rd,2\n')["x"] == [1, 2]


def test_a_note_that_is_wider_than_the_header_under_it(read):
    assert (
        read(as_text(["Source: ONS", "Eurostat", "OECD", "IMF", "BIS"], NAMES, *ROWS)) == EXPECTED
    )


def test_a_second_table_with_years_for_names(read_book):
    costs = [["Table 2: Costs"], ["region", 2023, 2024], ["north", 1, 2], ["south", 3, 4]]
    assert read_book([NAMES, *ROWS, [], *costs]) == EXPECTED


def test_a_workbook_with_times_and_durations(read_book):
    rows = [[datetime.time(i, 30), datetime.timedelta(hours=9 * i)] for i in range(1, 7)]
    table = read_book([["start", "length"], *rows])
    assert table == {"start": [i + 0.5 for i in range(1, 7)], "length": list(range(9, 55, 9))}


def test_flats_are_not_billions(read):
    assert read("flat,y\n" + "1B,1\n2B,2\n2,3\n" * 3)["flat"][:3] == ["1B", "2B", "2"]

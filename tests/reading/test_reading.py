import gzip
import json
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from neurofit import NeurofitError, read_table
from neurofit.reading.files import plain_csv
from neurofit.reading.files.source import open_sources
from neurofit.reading.values.numbers import as_numbers

HEADER, BODY = "town,size,price\n", "Zürich,1.5,10\nBern,2,25\nBern,3.25,-7\nBasel,4,1200\n"
CLEAN = HEADER + BODY
EXPECTED = {
    "town": ["Zürich", "Bern", "Bern", "Basel"],
    "size": [1.5, 2, 3.25, 4],
    "price": [10, 25, -7, 1200],
}


LAYOUTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   "),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "padding": CLEAN.replace(",", " , "),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Homes sold, by town\n\n" + CLEAN,
    "padded title": "Homes,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-01-31\nRows,4\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN.replace("Basel", "# checked to here\nBasel"),
    "units row": HEADER + ",m²,CHF\n" + BODY,
    "group row": "Where,What,\n" + CLEAN,
    "repeated header": CLEAN.replace("Basel", HEADER + "Basel"),
    "empty rows": "\n" + CLEAN.replace("Basel", "\n,,\n  \nBasel") + ",,\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "trailing separator": HEADER + BODY.replace("\n", ",\n"),
    "total": CLEAN + "Total,10.75,1228\n",
    "total and mean": CLEAN + "Sum,10.75,1228\nAverage,2.69,307\n",
    "subtotal": CLEAN.replace("Basel", "Subtotal,6.75,28\nBasel") + "Grand total,10.75,1228\n",
    "total on top": HEADER + "Total,10.75,1228\n" + BODY,
    "statistics": CLEAN + "Mean,2.69,307\nSD,1.15,595\nMin,1.5,-7\nMax,4,1200\n",
    "footer": CLEAN + "\nSource: land registry\nPrices are rounded,,\n",
    "total and footer": CLEAN + "TOTAL,,1228\n* provisional,,\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_like_the_clean_file(layout, read):
    assert read(LAYOUTS[layout]) == EXPECTED


def test_an_unlabelled_total_is_recognised_by_its_arithmetic(read):
    assert (
        len(read("a,b\n" + "".join(f"{n},{n * n}\n" for n in range(1, 8)) + "28,140\n")["a"]) == 7
    )


def test_total_and_average_can_be_real_labels(read):
    rows = "Shell,3\nTotal,4\nAverage,9\nBP,5\nTotal,8\n"
    assert read("firm,x\n" + rows)["x"] == [3, 4, 9, 5, 8]


def test_names(read):
    assert list(read(' a ,a,,"b\nc"\n1,2,3,4\n')) == ["a", "a (2)", "unnamed column 3", "b c"]
    assert list(read("size,,price,\nmin,max,min,max\n1,2,3,4\n")) == [
        "size min",
        "size max",
        "price min",
        "price max",
    ]
    assert list(read("country,2020,2021\nChad,1,2\nPeru,3,4\n")) == ["country", "2020", "2021"]
    assert read('"x","y"\n"1",5,6\n"2",7,8\n"3",9,1\n')["y"] == [6, 8, 1]


def test_one_column_of_decimal_commas(read):
    assert read("x\n1,5\n2,25\n") == {"x": [1.5, 2.25]}


@pytest.mark.parametrize("n_before", [1, 500])
@pytest.mark.parametrize(
    "row", ["Bern,9", "Bern,1,200,5", "Bern, old town,3,", '"Bern,2,3', '",2,3\n",3,4']
)
def test_a_ragged_row_is_named_by_its_line(row, n_before, read):
    with pytest.raises(NeurofitError, match=f"(?i)line {n_before + 2} "):
        read(HEADER + "Bern,1,2\n" * n_before + row + "\n" + BODY)


def test_cells_left_off_the_ends_of_many_rows_are_blanks(read):
    assert read("a,b,c\n" + "1,2,3\n" * 16 + "4,5\n" * 16)["c"] == [3] * 16 + [None] * 16


def test_an_inch_mark_is_no_quote(read):
    assert read('screen,x\nabout 15" wide,1\nabout 17" wide,2\n')["x"] == [1, 2]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "1.000", "0,5"], [1234.5, 1000, 0.5]),
        (["1\u00a0234,5", "1'000", "7"], [1234.5, 1000, 7]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["1,5", "2.5", "3"], [1.5, 2.5, 3]),
        (["$1,200 ", "-$5", "($7.50)", "$-1"], [1200, -5, -7.5, -1]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["5%", "12.5 %"], [5, 12.5]),
        (["3 kg", "4.5kg", "6"], [3, 4.5, 6]),
        (["−3", "4-", "\uff11\uff12", "1E3"], [-3, -4, 12, 1000]),
        (["18:30", "6:15 AM"], [18.5, 6.25]),
        (["12,-", "15,50"], [12, 15.5]),
        (["$1,200.00", " $-   ", "$(300.00)"], [1200, 0, -300]),
        (["5%", "0.25", "6%"], [5, 25, 6]),
        (["45:00", "1:30:00"], [0.75, 1.5]),
        (["1A", "2A", "3A", "1B"], ["1A", "2A", "3A", "1B"]),
        (["2009-10", "2010-11"], ["2009-10", "2010-11"]),
        (["TRUE", "false"], [1, 0]),
        (["1", "NA", "?", "#N/A", "...", "None", "2"], [1, None, None, None, None, None, 2]),
        (["1", "2", "broken", "4"], [1, 2, None, 4]),
        (["None", "Brick", " brick", "Brick", "NA"], ["None", "Brick", "Brick", "Brick", "NA"]),
        (["1Story", "2Story", "1.5Fin", "SLvl"], ["1Story", "2Story", "1.5Fin", "SLvl"]),
        (["02139", "10001"], ["02139", "10001"]),
    ],
)
def test_values(cells, values, read_column):
    assert read_column(*cells) == values


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "€{}", "{} kg"]),
)
def test_any_amount_survives_any_spelling(cents, marks, dress):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert (
        as_numbers(pl.Series([dress.format(text)]))["point" if marks[1] == "." else "comma"][0]
        == cents / 100
    )


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %B %Y",
        "%d-%b-%y",
        "%a, %b %d, %Y",
        "%Y%m%d",
    ],
)
def test_dates(spelling, read_column):
    days = [date(2024, 1, 31), date(1999, 3, 2)]
    assert read_column(*(day.strftime(spelling) for day in days), name="date") == days


def test_dates_with_times(read_column):
    moments = read_column("2024-01-31T18:30:05Z", "1/31/2024 6:30 PM")
    assert moments == [datetime(2024, 1, 31, 18, 30, 5), datetime(2024, 1, 31, 18, 30)]


def test_what_is_ambiguous_names_the_option_that_settles_it(read, read_column):
    with pytest.raises(NeurofitError, match=r"'01/02/2024'.*dates='day-first'"):
        read_column("01/02/2024", "03/04/2024")
    assert read_column("01/02/2024", dates="day-first") == [date(2024, 2, 1)]
    with pytest.raises(NeurofitError, match=r"'1.234'.*decimal="):
        read_column("1.234", "950", separator=";")
    assert read_column("1.234", "950", separator=";", decimal="comma") == [1234, 950]
    assert read("a;b\n1.234;0,5\n950;2\n")["a"] == [1234, 950]


def test_typing_can_be_overruled(read_column):
    assert read_column("1", "2", categorical=["X "]) == ["1", "2"]
    assert read_column("1", "low", "high", numeric="x") == [1, None, None]


def test_missing_codes(read_column):
    cells = [*np.linspace(0.5, 40, 30).round(2), -200, -200]
    assert (
        read_column(*cells)[-2:]
        == read_column(*cells, target="x", missing=-200)[-2:]
        == [None, None]
    )
    assert read_column(*cells, target="x", missing="none")[-1] == -200
    with pytest.raises(NeurofitError, match="missing=-200"):
        read_column(*cells, target="x")
    assert read_column(*cells[:30], 9999, 9999)[-1] is None
    assert read_column(*cells[:30], -1, -1, 500, 500)[-4:] == [-1, -1, 500, 500]
    assert read_column("a", "b", "absent", missing="Absent") == ["a", "b", None]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number + 1, 1, row)
    return path.read_bytes()


def test_workbooks_keep_every_digit_and_pick_their_sheet(read, tmp_path):
    rows = [
        ["Report"],
        ["day", "x"],
        [date(2024, 1, 2), 1.234567890123e-7],
        [date(2024, 1, 3), 1.234],
    ]
    expected = {"day": [date(2024, 1, 2), date(2024, 1, 3)], "x": [1.234567890123e-7, 1.234]}
    assert read(workbook(tmp_path / "a", notes=[["Read me"], ["first"]], data=rows)) == expected
    two = workbook(tmp_path / "b", old=[["a", "b"], [1, 2]], new=rows)
    assert read(two, sheet="NEW") == read(two, sheet=2) == read(two, target="x") == expected
    with pytest.raises(NeurofitError, match=r"'old' and 'new'.*sheet="):
        read(two)


def test_xls_and_parquet(read, tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for j, (name, cells) in enumerate(EXPECTED.items()):
        for i, cell in enumerate([name, *cells]):
            sheet.write(i, j, cell)
    book.save(tmp_path / "xls")
    pl.DataFrame(EXPECTED, strict=False).write_parquet(tmp_path / "parquet")
    assert (
        read((tmp_path / "xls").read_bytes())
        == read((tmp_path / "parquet").read_bytes())
        == EXPECTED
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no data rows"),
        ("1,2.5,30.2\n2,4.1,50.3\n3,7.2,60.1\n", "where the column names should be"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (gzip.compress(CLEAN.encode())[:30], "Cannot read"),
        ("a," * 10_001 + "\n1\n", "limit"),
    ],
    ids=range(6),
)
def test_unusable_files_name_the_cause(content, message, read):
    with pytest.raises(NeurofitError, match=message):
        read(content)


def test_a_named_encoding(read):
    assert read("город,x\nЮля,1\n".encode("cp1251"), encoding="cp1251") == {
        "город": ["Юля"],
        "x": [1],
    }


def test_the_seven_real_files(shared):
    for entry in json.loads((shared / "messy/index.json").read_text()):
        table = read_table(
            shared / "messy" / entry["file"], missing=entry.get("missing_marker", ())
        )
        target = table[entry["target"]]
        assert (len(target), target.count()) == (entry["rows"], entry["rows_with_target"])
        assert target.mean() == pytest.approx(entry["target_mean"], rel=1e-12)


@pytest.mark.parametrize(
    "middle",
    [
        "",
        "Bern,,\n",
        "\n",
        ",,\n",
        HEADER,
        "Bern,n/a,3\n",
        "Bern,9\n",
        "Bern,1,2,3\n",
        '"Bern,1,2\n',
        "Total,,{total}\n",
    ],
)
@pytest.mark.parametrize("end", ["", ",{size},{total}\n", "Source: a survey\n"])
def test_the_quick_path_for_large_files_changes_nothing(middle, end, read, monkeypatch):
    half = "".join(f"Zürich {n % 3},{n % 7}.5,{n % 11}\n" for n in range(3000))
    sums = {
        "size": 2 * sum(n % 7 + 0.5 for n in range(3000)),
        "total": sum(n % 11 for n in range(3000)),
    }
    text = (
        HEADER
        + half
        + middle.format(**sums)
        + half
        + end.format(**sums | {"total": 2 * sums["total"]})
    )

    def outcome():
        try:
            return read(text)
        except NeurofitError as error:
            return str(error)

    careful = outcome()
    monkeypatch.setattr(plain_csv, "LARGE_BYTES", 70_000)
    assert outcome() == careful


def test_valid_utf8_is_never_taken_for_windows_1252(read):
    rows = "2024-01-15,Zürich,1234.5,0.25,1200.5\n2024-02-03,Bern,80.25,0.5,−30\n"
    rows += "2024-03-20,Bern,95,0.75,45000\n"
    assert read("day,city,size,share,price\n" + rows)["price"] == [1200.5, -30, 45000]


def test_excel_serials_are_dates_only_under_such_a_name(read_column):
    assert read_column("45322", "36221", name="Sale date") == [date(2024, 1, 31), date(1999, 3, 2)]
    assert read_column("45322", "36221.5 ", name="salary") == [45322, 36221.5]


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("site,conc\nA,<LOD\nB,2.1\nC,3.4\nD,1.1\n", ["site", "conc"], 4),
        ("a\n10\n20\n30\n40\n50\n150\n", ["a"], 6),
        ("place,a\nElm,2\nOak,3\nThe Old Mill on Church Lane,\n", ["place", "a"], 3),
        ("firm,a\nShell,12\nBP,30\nTotal,9\n", ["firm", "a"], 3),
        ("town,0-14,65+,y\nAyr,1,2,3\nBath,4,5,7\n", ["town", "0-14", "65+", "y"], 2),
        ("Station,Oslo,Norway\nLat,59.9,N\n\nx,z,y\n1,3,2\n2,5,1\n4,1,1\n", ["x", "z", "y"], 3),
        ("Temp,Temp,Yield\n°C,°F,%\n1,34,5\n", ["Temp °C", "Temp °F", "Yield"], 1),
        ("# a comment here\nx y\n1 2\n2 4\n3 7\n", ["x", "y"], 3),
    ],
)
def test_data_is_not_taken_for_decoration_nor_the_reverse(text, names, n_rows, read):
    table = read(text)
    assert (list(table), len(table[names[0]])) == (names, n_rows)


def test_a_workbooks_numbers_are_not_reread_beside_typed_text(read, tmp_path):
    rows = [["mixed", "typed"], [1.234, "1.200"], ["2,5", "0,5"], [3.125, "7"]]
    assert read(workbook(tmp_path / "a", data=rows)) == {
        "mixed": [1.234, 2.5, 3.125],
        "typed": [1200, 0.5, 7],
    }


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_name_that_polars_would_take_for_a_pattern(form, tmp_path, command):
    getattr(pd.DataFrame({"^a.*$": ["1", "2", "4"], "y": [2, 4, 8]}), f"to_{form}")(
        tmp_path / "t", index=False
    )
    assert read_table(tmp_path / "t").to_numpy().tolist() == [[1, 2], [2, 4], [4, 8]]
    assert command("fit t -t y --features ^a.*$ --no-report --stream --out m").status == 0
    assert command("predict m t").table["prediction"].round(6).tolist() == [2, 4, 8]


def test_a_last_row_of_control_characters(tmp_path):
    (tmp_path / "t").write_text("x,y\n1,2\n3,4\n\x1f,\n")
    assert read_table(tmp_path / "t")["y"].drop_nulls().to_list() == [2, 4]


def test_mixed_line_ends_in_a_streamed_file(tmp_path, command):
    (tmp_path / "t").write_bytes(b"x,y\r1,2\r2,4\r3,6\n")
    assert command("fit t -t y --stream --no-report --json").json["rows"] == 3


@pytest.mark.parametrize("arguments", [{"path": None}, {"path": "a\0"}, {"path": "t", "colour": 1}])
def test_odd_arguments(arguments):
    with pytest.raises(NeurofitError):
        read_table(**arguments)


def test_a_large_file_with_very_long_lines_takes_the_quick_way(tmp_path, random):
    values = random.normal(size=(120, 2500)).round(5)
    pl.DataFrame(values).write_csv(path := tmp_path / "wide.csv")
    sheet = plain_csv.read_plain(*open_sources([path]))
    assert np.array_equal(sheet.cells.to_numpy(), values)

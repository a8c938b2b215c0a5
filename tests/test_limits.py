"""Input past a limit is refused at once. A cap on memory shows that none was spent on it."""

import gzip
import io
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, read_table

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")

# Each refusal may add this much to what a process has reserved after a small job.
CAPPED = """
import re, resource, sys
from pathlib import Path
from neurofit import *
NeuronRegressor().fit([[1], [2]], [1, 2]), read_table("small.xlsx"), read_table("small.csv")
reserved = 1024 * int(re.search(r"VmData:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
resource.setrlimit(resource.RLIMIT_DATA, (reserved + 500_000_000,) * 2)
X, y = [[1], [2], [3]], [1, 2, 3]
for line in sys.stdin:
    try:
        eval(line)
        print("no refusal")
    except NeurofitError as error:
        print(error)
"""
REFUSALS = {
    "read_table('wide.csv')": "limit is 10,000",
    "read_table('wide.parquet')": "limit is 10,000",
    "read_table('long_cell.csv')": "131,072",
    "read_table('long_cell_far_down.csv')": "131,072",
    "read_table('long_line.csv')": "limit of 4 MB",
    "read_table('huge.csv.gz')": "unpacks to over 250 MB",
    "read_table('huge.xlsx')": "unpacks to over 250 MB",
    "read_table('stray_cell.xlsx')": "1,048,576 rows by 16,384 columns",
    "Network([100_000, 100_000, 1])": "limit is 50,000,000",
    "Network([1, 20_000_000, 1])": "limit is 1,000,000",
    "Network([1] * 5000)": "limit is 1,000",
    "NetworkRegressor(hidden_layer_sizes=(10**6, 10**6)).fit(X, y)": "limit is 50,000,000",
    "NetworkRegressor(hidden_layer_sizes=(5000, 5000), n_members=99).fit(X, y)": "250,000,000",
}


def workbook(cells):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        for place, value in ({"A1": "x", "B1": "y", "A2": 1, "B2": 2} | cells).items():
            sheet.write(place, value, book.add_format({"bold": True}))
    return stream.getvalue()


@pytest.fixture(scope="module")
def messages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    files = {
        "small.csv": b"x,y\na,2\n",
        "small.xlsx": workbook({}),
        "wide.csv": b"x," * 20_000 + b"y\n" + b"1," * 20_000 + b"2\n",
        "long_cell.csv": b"x,y\n" + b"a" * 200_000 + b",1\n",
        "long_cell_far_down.csv": b"x,y\n" + b"b,1\n" * 500 + b"a" * 200_000 + b",1\n",
        "long_line.csv": b"," * 30_000_000,
        "huge.csv.gz": gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 2_500_000) * 500,
        "stray_cell.xlsx": workbook({"XFD1048576": "here"}),
        "huge.xlsx": workbook({}),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    pl.DataFrame(np.zeros((1, 10_001))).write_parquet(folder / "wide.parquet")
    with (
        zipfile.ZipFile(folder / "huge.xlsx", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as book,
        book.open("xl/worksheets/sheet2.xml", "w") as sheet,
    ):
        for _ in range(30):
            sheet.write(b" " * 10_000_000)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input="\n".join(REFUSALS),
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return dict(zip(REFUSALS, done.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("call", REFUSALS)
def test_past_a_limit(call, messages):
    assert REFUSALS[call] in messages[call]


def test_formatting_far_from_the_table_is_no_fault(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook({"XFD1048576": None}))
    assert read_table(tmp_path / "book.xlsx").shape == (1, 2)


def test_limits_that_only_much_data_would_reach(homes, monkeypatch, tmp_path, command):
    monkeypatch.setattr("neurofit.fitting.equations.MAX_TERMS", 4)
    with pytest.raises(NeurofitError, match="up to 4 terms"):
        NeuronRegressor().fit(*homes)
    assert NetworkRegressor(max_iter=1).fit(*homes).n_iter_ == 1
    monkeypatch.setattr("neurofit.tables.labels.MAX_LEVELS", 50)
    (tmp_path / "t.csv").write_text(
        "shop,y\n" + "".join(f"shop {n // 4},{n % 7}\n" for n in range(400))
    )
    assert "over 50 different labels" in command("fit t.csv -t y --chunk-rows 50").err

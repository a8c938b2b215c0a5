"""The command on tables that it reads in parts."""

import gzip
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeuronRegressor, load, read_table

NEURON = "-t y --model neuron --no-report --json --out model"
pytestmark = pytest.mark.usefixtures("command", "small_sample")


def write_parts(table, suffix="parquet", cuts=(0, 10, 10, 2500, 2600)):
    """Uneven files, one of them empty."""
    Path("sales").mkdir()
    for number, (start, stop) in enumerate(zip(cuts, [*cuts[1:], len(table)], strict=True)):
        part = table[start:stop][table.columns[:: -1 if number == 3 else 1]]
        getattr(part, f"to_{suffix}")(f"sales/{number}.{suffix}", index=False)


def same_terms(one, other):
    terms = [pd.DataFrame(result["coefficients"]).set_index("term") for result in (one, other)]
    assert list(terms[0].index) == list(terms[1].index)
    for figure in ("coefficient", "std_error", "hc3_std_error"):
        assert_allclose(*(table[figure].astype(float) for table in terms), rtol=1e-9)


def fit_both_ways(command, files, options=""):
    whole = command(f"fit {files} {NEURON} {options}".strip()).json
    streamed = command(f"fit {files} {NEURON} --chunk-rows 700 {options}".strip()).json
    same_terms(streamed, whole)
    for key in ("rows", "rows_used", "features"):
        assert streamed[key] == whole[key]
    assert streamed["target_mean"] == pytest.approx(whole["target_mean"], rel=1e-12)
    kinds = [{one["kind"] for one in result["findings"]} for result in (whole, streamed)]
    assert kinds[1] == kinds[0] | {"sampled"}
    return streamed


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.parametrize("order", ["y", "shop"])
def test_the_streamed_neuron_is_the_one_in_memory(suffix, order, sales, command):
    write_parts(sales.sort_values(order), suffix)
    streamed = fit_both_ways(command, f"sales/*.{suffix}")
    assert streamed["rows"] == len(sales) and "sample of" in streamed["headline"]
    exact = NeuronRegressor().fit(sales.drop(columns="y"), sales.y)
    assert_allclose(load("model").predict(sales), exact.predict(sales), rtol=1e-9, atol=1e-9)


def test_plain_numbers_are_read_once(sales, command, monkeypatch):
    from neurofit.reading.files import table_files

    reads, read = [], table_files._read_part
    monkeypatch.setattr(table_files, "_read_part", lambda *given: reads.append(1) or read(*given))
    monkeypatch.setattr("neurofit.fitting.least_squares._MOST_CELLS_FOR_HC3", 0)
    table = (
        sales[["a", "b", "y"]].assign(id=range(len(sales)), one=1, again=sales.a).sort_values("a")
    )
    table.to_parquet("sales.parquet", index=False)
    result = command(f"fit sales.parquet {NEURON} --chunk-rows 1000").json
    assert len(reads) == 6 and result["features"] == ["a", "b"]
    assert_allclose(
        load("model").coef_, NeuronRegressor().fit(sales[["a", "b"]], sales.y).coef_, 1e-10
    )


SPELLINGS = {
    "european": lambda t: t.to_csv(
        index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    ).encode("cp1252"),
    "utf-16": lambda t: t.to_csv(index=False, sep="\t").encode("utf-16"),
    "gzip": lambda t: gzip.compress(t.to_csv(index=False).encode()),
    "old mac": lambda t: t.to_csv(index=False, lineterminator="\r").encode(),
    "windows": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig").rstrip(),
    "title and foot": lambda t: f"Sales export\n\n{t.to_csv(index=False)}\nSource: till\n".encode(),
    "lines in cells": lambda t: (
        t.assign(shop=t.shop.str.replace(" ", "\n")).to_csv(index=False).encode()
    ),
    "month first": lambda t: t.to_csv(index=False, date_format="%m/%d/%Y").encode(),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_one_text_file_as_people_save_it(spelling, sales, command):
    table = sales.assign(shop=sales.shop.replace("shop 5", "café 5")).sort_values("shop")
    Path("sales.csv").write_bytes(SPELLINGS[spelling](table))
    assert fit_both_ways(command, "sales.csv")["rows"] == len(sales)
    streamed, whole = (
        command(f"predict model sales.csv {how}") for how in ("--chunk-rows 1100", "--no-stream")
    )
    assert streamed.out == whole.out and len(streamed.table) == len(sales)


def test_what_only_a_few_late_rows_show(sales, command, monkeypatch):
    monkeypatch.setattr("neurofit.reading.files.parts._PROBE_ROWS", 30)
    table = sales.assign(flag=0, remark="", bonus="", ticket=[f"t{n}" for n in range(len(sales))])
    table.loc[[4400, 5300], ["flag", "remark", "a"]] = 1, "late", -999
    table["other flag"] = table.index.isin([4401, 5301]).astype(int)
    table.loc[5000:5100, "bonus"] = table.y[5000:5101].round().astype(str)
    table.loc[4700, "b"], table.loc[4000:4010, "y"] = 1900, np.nan
    table.to_csv("sales.csv", index=False)
    result = fit_both_ways(command, "sales.csv")
    assert {"flag", "other flag", "remark", "bonus"} <= set(
        result["features"]
    ) and "ticket" not in result["features"]
    assert any("-999 as missing" in line for line in result["assumed"])
    assert any("1,900" in one["message"] for one in result["findings"])


def test_weights_and_several_targets(sales, command):
    sales.assign(w=np.arange(len(sales)) // 1500, z=sales.y**2).to_csv("sales.csv", index=False)
    whole, streamed = (
        command(f"fit sales.csv {NEURON} -t z --weight w {how}").json
        for how in ("--no-stream", "--chunk-rows 500")
    )
    same_terms(whole, streamed)
    assert streamed["rows_used"] == 4500


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda lines: lines.insert(4000, "1,2"), "line 4001 does not fit"),
        (lambda lines: lines.append("99,6000000,-900,,,6000"), "6,002 seems to be a total"),
        (lambda lines: lines.insert(4000, "Total,1,2,,,3"), "4,001 seems to be a total"),
    ],
)
def test_faults_far_down_are_named_by_line(spoil, message, sales, command):
    lines = sales.to_csv(index=False).splitlines()
    spoil(lines)
    Path("sales.csv").write_text("\n".join(lines))
    outcome = command(f"fit sales.csv {NEURON} --chunk-rows 300")
    assert outcome.status == 2 and message in outcome.err


@pytest.mark.parametrize("how", ["--stream", "--no-stream"])
def test_a_file_with_other_columns_is_named(how, sales, command):
    write_parts(sales)
    sales.drop(columns="b").to_parquet("sales/9.parquet")
    outcome = command(f"fit sales {NEURON} {how}")
    assert outcome.status == 2 and "9.parquet" in outcome.err and "'b'" in outcome.err


def test_folders_that_stand_for_a_column(sales, command):
    sales.to_parquet("sales", partition_cols=["shop"])
    Path("sales/_SUCCESS").write_text("done")
    assert "shop" in fit_both_ways(command, "sales")["features"]
    assert sorted(read_table("sales")["shop"].unique()) == sorted(sales.shop.unique())


def test_a_large_table_streams_by_itself(sales, command, monkeypatch):
    write_parts(sales)
    assert not command(f"fit sales {NEURON}").findings("sampled")
    monkeypatch.setattr("neurofit.reading.files.table_files.MOST_CELLS_IN_MEMORY", 20_000)
    outcome = command("fit sales/*.parquet -t y --model neuron")
    assert "read in parts" in outcome.err and "sample of" in Path("sales.html").read_text()
    assert command("predict sales.neurofit sales --out sales/0.parquet").status == 2


def test_evaluate_uses_every_row(sales, new_sales, command):
    write_parts(new_sales)
    NeuronRegressor().fit(sales.drop(columns="y"), sales.y).save("model")
    streamed, whole = (
        command(f"evaluate model sales --json {how}").json for how in ("--stream", "--no-stream")
    )
    del streamed["targets"], whole["targets"]  # whose ranges come from resampling
    assert streamed == pytest.approx(whole, rel=1e-9)


def rmse(model, table):
    return model.evaluate(table, table.y)["rmse"]


@pytest.fixture(scope="module")
def in_memory(sales, new_sales):
    return rmse(NetworkRegressor(effort="fast").fit(sales.drop(columns="y"), sales.y), new_sales)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("order", ["y", "shop"])
def test_the_network_learns_from_sorted_files(order, sales, new_sales, in_memory, command):
    write_parts(sales.sort_values(order))
    result = command("fit sales -t y --effort fast --chunk-rows 700 --no-report --json").json
    model = load("sales.neurofit")
    assert result["model"] == "network" and rmse(model, new_sales) < 1.03 * in_memory
    assert result["test"]["rmse"] == pytest.approx(rmse(model, new_sales), rel=0.12)
    lower, upper = model.predict_interval(new_sales).T
    assert 0.86 < ((lower <= new_sales.y) & (new_sales.y <= upper)).mean() < 0.95


@pytest.mark.parametrize("option", ["--group person", "--time none", "--time when"])
def test_no_test_row_is_vouched_for_from_outside_the_sample(option, command, random):
    """Each person's rows are alike, and there is nothing to learn but who is who."""
    people = pd.DataFrame(random.normal(size=(300, 4)), columns=[*"abcy"]).assign(when=range(300))
    table = people.loc[random.permutation(np.arange(9000) % 300)]
    if option != "--time none":  # or they are exact twins
        table = table.assign(
            person="p" + table.when.astype(str), a=table.a + random.normal(0, 1e-3, 9000)
        )
    table.to_csv("table.csv", index=False)
    plain = (
        "--features a,b,c --solver adam --epochs 60 --learning-rate 0.01 --model network "
        "--no-report --json"
    )
    result = command(f"fit table.csv -t y {plain} --chunk-rows 2000 {option}").json
    assert result["test"]["r2"] < 0.1 < 0.5 < load("table.neurofit").score(table, table.y)


def test_memory_does_not_grow_with_the_rows(command, random, monkeypatch):
    monkeypatch.setattr("neurofit.engine.training.blocks._BLOCK_BYTES", 200_000)
    peaks = []
    for n_rows in (20_000, 40_000, 400_000):
        pd.DataFrame(random.normal(size=(n_rows, 9)), columns=[*"abcdefghy"]).to_parquet(
            "t.parquet"
        )
        tracemalloc.start()
        outcome = command(
            "fit t.parquet -t y --hidden 4 --solver adam --epochs 1 --chunk-rows 5000 "
            "--no-report --n-jobs 1"
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert outcome.status == 0
    assert peaks[2] < 1.5 * peaks[1]


def test_too_little_temporary_space_is_named(sales, command, monkeypatch):
    write_parts(sales)
    monkeypatch.setattr(tempfile, "tempdir", "nowhere")
    outcome = command("fit sales -t y --model network --stream")
    assert outcome.status == 2 and "TMPDIR" in outcome.err


@pytest.mark.usefixtures("small_blocks")
def test_threads_change_nothing(sales, command):
    write_parts(sales)
    for n_jobs in (1, 2):
        command(
            f"fit sales -t y --effort fast --epochs 2 --stream --no-report --n-jobs {n_jobs} "
            f"--out {n_jobs}"
        )
    assert_array_equal(load("1").predict(sales), load("2").predict(sales))

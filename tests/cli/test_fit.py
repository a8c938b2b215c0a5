import json
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurofit
from neurofit.fitting.presets import EFFORTS

NEURON = "--target y --model neuron --json --no-report"
AUTO = "--target y --effort fast --json --no-report"


@pytest.fixture
def fit(command):
    def write_and_fit(options=NEURON, **columns):
        pd.DataFrame(columns).to_csv("table.csv", index=False)
        return command("fit table.csv", options)

    return write_and_fit


def test_demo(command, monkeypatch):
    monkeypatch.setitem(EFFORTS, "default", EFFORTS["fast"])
    outcome = command("demo")
    assert outcome.status == 0
    assert "simulated" in outcome.out and "prediction,lower,upper,notes" in outcome.out


def test_a_clean_table_has_no_findings_and_a_model_of_all_rows(command, homes_csv, homes):
    result = command("fit homes.csv --target PRICE --model neuron --json").json
    assert (result["model"], result["rows"], result["rows_used"], result["findings"]) == (
        "neuron",
        300,
        300,
        [],
    )
    assert result["target_mean"] == pytest.approx(homes[1].mean())
    low, high = result["test_by_target"]["price"]["ranges"]["rmse"]
    assert 4500 < low < result["test"]["rmse"] < high < 7000
    assert neurofit.load("homes.neurofit").coef_ == pytest.approx(
        neurofit.NeuronRegressor().fit(*homes).coef_
    )


def test_errors_are_in_the_files_own_unit(fit, random):
    x = random.normal(size=50)
    outcome = fit(
        "--target y --model neuron",
        x=x,
        y=[f"${9000 + 900 * v + 99 * random.normal():,.0f}" for v in x],
    )
    assert "typical error of $" in outcome.out and "std. error" in outcome.out


def test_a_default_name_never_replaces_a_file(command, homes_csv):
    Path("homes.neurofit").write_text("precious")
    assert (
        command("fit homes.csv -t price --model neuron --json").json["model_file"]
        == "homes-2.neurofit"
    )
    assert Path("homes.neurofit").read_text() == "precious"


def test_standard_input(homes_csv):
    arguments = [
        sys.executable,
        "-m",
        "neurofit",
        "fit",
        "-",
        "-t",
        "price",
        "--model",
        "neuron",
        "--json",
        "--no-report",
    ]
    done = subprocess.run(
        arguments,
        input=homes_csv.read_bytes(),
        capture_output=True,
        cwd=homes_csv.parent,
        check=True,
    )
    assert json.loads(done.stdout)["rows"] == 300


def test_auto_takes_the_neuron_for_a_line(fit, command):
    assert fit(AUTO, x=range(11), y=range(1, 23, 2)).json["model"] == "neuron"
    Path("new.csv").write_text("x\n100\n")
    row = command("predict table.neurofit new.csv").table.iloc[0]
    assert row.prediction == pytest.approx(201)
    assert row.notes == "x far outside the training range"


@pytest.mark.parametrize("options", ["", " --test-size 0.25"], ids=["crossed", "held out"])
def test_auto_takes_the_network_for_a_curve_and_the_neuron_on_a_tie(options, fit, curve, random):
    X, y = curve
    result = fit(AUTO + options, a=X[:, 0], b=X[:, 1], y=y).json
    assert (result["model"], list(result["candidates"])) == (
        "network",
        ["neuron", "network", "always the mean"],
    )
    assert result["measured"]["rows"] == pytest.approx(100 if options else 400, abs=1)
    assert (
        fit(AUTO + options, a=X[:, 0], y=X[:, 0] + random.normal(size=400)).json["model"]
        == "neuron"
    )


def test_noise_gets_no_flattering_score(fit, random):
    outcome = fit(AUTO, **dict(zip("abcdefghy", random.normal(size=(9, 80)), strict=True)))
    assert outcome.json["test"]["r2"] < 0.05
    assert outcome.findings("no_better_than_mean")


def test_ids_constants_and_copies_are_left_out(fit, random):
    x = random.normal(size=100)
    columns = {
        "Id": range(100),
        "x": x,
        "copy": x,
        "same": 1,
        "y": np.sort(random.normal(size=100)),
    }
    result = fit(**columns).json
    assert (result["features"], result["test"]["r2"] < 0.1) == (["x"], True)
    assert fit(NEURON + " --features id,x", **columns).json["features"] == ["Id", "x"]


def test_a_leak_reaches_the_headline(fit, random):
    a, b, c = random.integers(0, 99, (3, 100))
    outcome = fit(a=a, b=b, c=c, y=a + c)
    assert outcome.json["findings"][0]["columns"] == ["a", "c"]
    assert "y = a + c" in outcome.err and "rests on a leak" in outcome.json["headline"]


def test_twins_do_not_vouch_for_each_other(fit, random):
    columns = dict(zip("abcdey", np.tile(random.normal(size=(6, 60)), 4), strict=True))
    outcome = fit(AUTO + " --model network", **columns)
    assert outcome.json["test"]["r2"] < 0.1
    assert outcome.findings("duplicate_rows")


def test_groups_stay_together(fit, random):
    patient = np.arange(200) % 20
    columns = {"patient": patient, "ward": [f"w{p}" for p in patient], "x": random.normal(size=200)}
    columns["y"] = random.normal(size=20)[patient] + random.normal(0, 0.1, 200)
    found, stated = fit(**columns), fit(NEURON + " --group patient", **columns)
    assert max(found.json["test"]["r2"], stated.json["test"]["r2"]) < 0.1
    assert found.findings("related_rows") and not stated.findings("related_rows")


def test_rows_in_time_order_are_tested_on_the_latest(fit, random):
    days = pd.date_range("2020-01-01", periods=100)
    y = np.where(np.arange(100) < 80, 0, 50) + random.normal(size=100)
    options = NEURON + " --test-size 0.2 --series none"
    for order in (slice(None), slice(None, None, -1)):
        outcome = fit(options, day=days[order], y=y[order])
        assert outcome.json["test"]["mae"] == pytest.approx(50, abs=1)
        assert (
            outcome.findings("time_order") and outcome.json["coefficients"][0]["std_error"] is None
        )
    assert fit(options + " --time none", day=days, y=y).json["test"]["mae"] < 25
    mixed = random.permutation(100)
    assert fit(options + " --time day", day=days[mixed], y=y[mixed]).json["test"]["mae"] > 45


def test_a_test_file(command, homes_csv):
    table = pd.read_csv(homes_csv)
    table.assign(price=table.price + 1e6)[:50].to_csv("later.csv", sep=";", decimal=",")
    result = command(
        "fit homes.csv -t price --model neuron --json --no-report --test later.csv"
    ).json
    assert (result["measured"]["rows"], round(result["test"]["mae"], -4)) == (50, 1e6)


def test_outliers_are_named_by_line(fit, random):
    y = random.normal(100, 5, 80)
    y[10] = 10_000
    assert "line 12" in fit(x=random.normal(size=80), y=y).findings("outliers")[0]["message"]


def test_three_rows_get_no_error_figure(fit):
    outcome = fit(AUTO, x=[1, 5, 2], y=[2, 9, 5])
    assert outcome.json["test"] is None and outcome.findings("too_few_rows")


def test_training_options_reach_the_model(command, homes_csv):
    pd.read_csv(homes_csv).assign(w=np.arange(300) % 3, rooms=np.arange(300) % 4).to_csv(
        "w.csv", index=False
    )
    options = (
        "--hidden 8,4 --solver adam --epochs 7 --batch-size 16 --loss quantile --quantile "
        "0.8 --no-shuffle --scale minmax"
    )
    result = command(
        "fit w.csv -t price -t rooms --weight w --validation w.csv --log log.csv --json --out m",
        options,
    ).json
    assert (result["rows_used"], result["features"]) == (200, ["size", "town", "age"])
    model = neurofit.load("m")
    assert (model.networks_[0].sizes[1:], model.quantile, model.shuffle) == ((8, 4, 2), 0.8, False)
    assert pd.read_csv("log.csv").validation_mse.tolist() == pytest.approx(
        model.history_["validation_mse"][1:]
    )


def test_ctrl_c_saves_the_best_model_so_far(command, curve, monkeypatch):
    def interrupt(epoch):
        if epoch.epoch == 40:
            raise KeyboardInterrupt

    monkeypatch.setattr("neurofit.cli.fit._epoch_log", lambda *_: nullcontext(interrupt))
    table = pd.DataFrame({"a": curve[0][:, 0], "b": curve[0][:, 1], "y": curve[1]})
    table.to_csv("table.csv", index=False)
    outcome = command("fit table.csv -t y --effort fast")
    assert outcome.status == 130 and "interrupted" in outcome.err
    assert neurofit.load("table.neurofit").score(table, table.y) > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("homes.csv -t prise", "Did you mean 'price'?"),
        ("homes.csv", "--target"),
        ("nowhere.csv -t price", "No such file"),
        ("homes.csv -t town", "must be a number"),
        ("homes.csv -t price --features price", "both the target and a feature"),
        ("homes.csv -t price --drop size,town,age", "no column left"),
        ("homes.csv -t price --out homes.csv", "would replace"),
        ("homes.csv -t price --out no/folder", "folder does not exist"),
        ("homes.csv -t price --model tree", "'auto', 'neuron', 'network'"),
        ("homes.csv -t price --model neuron --hidden 3", "--model network"),
        ("homes.csv -t price --test-size 20", "like 0.2"),
        ("homes.csv -t price --epochs many", "whole number"),
        ("homes.csv -t price --weight age", "none missing"),
        ("homes.csv -t price --model neuron --solver bgd --learning-rate 9", "diverged"),
    ],
)
def test_a_mistake_ends_in_one_message(arguments, message, command, homes_csv):
    outcome = command("fit", arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err and outcome.err.count("\n") == 1
    assert not list(Path().glob("*.neurofit"))


def test_the_real_messy_files(command, shared):
    for entry in json.loads((shared / "messy/index.json").read_text()):
        arguments = [
            "fit",
            shared / "messy" / entry["file"],
            "--model neuron --json --no-report --target",
            [entry["target"]],
        ]
        if "missing_marker" in entry:
            assert "--missing=-200" in command(*arguments).err
            arguments.append("--missing -200")
        result = command(*arguments).json
        assert (result["rows"], result["rows_used"]) == (entry["rows"], entry["rows_with_target"])
        assert result["target_mean"] == pytest.approx(entry["target_mean"])


def test_house_prices_from_file_to_new_rows(command, shared):
    houses = pd.read_csv(shared / "house_prices_train.csv")
    houses[100:].to_csv("sold.csv", index=False)
    houses[:100].drop(columns="SalePrice").to_csv("new.csv", index=False)
    result = command(
        "fit sold.csv -t SalePrice --effort fast --test-size 0.2 --json --no-report"
    ).json
    assert result["test"]["mae"] < 0.4 * result["candidates"]["always the mean"]["mae"]
    assert (
        command("predict sold.neurofit new.csv").table.prediction - houses.SalePrice
    ).abs().mean() < 20_000


def test_a_repeated_id_suggests_groups(fit, random):
    columns = {
        "patient_id": [f"P{n % 20}" for n in range(80)],
        "x": random.normal(size=80),
        "y": random.normal(size=80),
    }
    assert "--group 'patient_id'" in fit(**columns).findings("repeated_id")[0]["message"]


@pytest.fixture
def patients(random, command):
    """Each patient's rows are missed alike, and they come at any time."""
    who = random.integers(40, size=800)
    table = pd.DataFrame(
        {"who": [f"p{n}" for n in who], "x": random.normal(size=800), "t": random.random(800)}
    )
    table.assign(y=table.x + random.normal(size=40)[who], w=1).to_csv("patients.csv", index=False)
    return pd.read_csv("patients.csv")


def test_groups_widen_standard_errors_in_time_order_too(patients, command):
    fit = "fit patients.csv -t y --features x --model neuron --no-report --json --time t"
    assert command(fit).json["coefficients"][1]["std_error"]
    patients.assign(t=patients.t + patients.who.str[1:].astype(int) // 20).to_csv(
        "patients.csv", index=False
    )
    assert "cluster-robust" in command(f"{fit} --group who").json["equation_notes"][0]


def test_a_test_file_has_weights_and_groups_too(patients, command):
    fit = (
        "fit patients.csv -t y --features x --weight w --group who --model neuron "
        "--no-report --json"
    )
    spoiled = patients.assign(y=patients.y + 99 * (patients.x > 0), w=1 * (patients.x <= 0))
    spoiled.assign(x=spoiled.x + 1e-3).to_csv("same.csv", index=False)
    spoiled.assign(x=spoiled.x + 1e-3, who="new " + spoiled.who).to_csv("new.csv", index=False)
    same, new = (command(f"{fit} --test {name}.csv") for name in ("same", "new"))
    assert new.json["test"]["rmse"] < 2
    assert same.findings("seen_test_rows") and not new.findings("seen_test_rows")


def test_a_column_name_is_never_read_as_a_value(fit, random):
    columns = {name: random.random(30) for name in ("1e3", "None", "x", "y")}
    assert fit(NEURON + " --weight 1e3 --drop None", **columns).json["features"] == ["x"]


def test_an_interrupted_fit_leaves_a_finished_model_alone(command, homes_csv, monkeypatch):
    def interrupt(epoch):
        raise KeyboardInterrupt

    Path("m.neurofit").write_text("finished")
    monkeypatch.setattr("neurofit.cli.fit._epoch_log", lambda *_: nullcontext(interrupt))
    outcome = command("fit homes.csv -t price --model network --effort fast --out m.neurofit")
    assert outcome.status == 130 and "m-interrupted.neurofit" in outcome.out
    assert Path("m.neurofit").read_text() == "finished" and neurofit.load("m-interrupted.neurofit")


def test_inputs_on_two_drives_get_a_default_name(command, homes_csv, monkeypatch):
    def refuse(paths):
        raise ValueError("Paths don't have the same drive")

    Path("more.csv").write_bytes(homes_csv.read_bytes())
    monkeypatch.setattr("os.path.commonpath", refuse)
    assert (
        command("fit homes.csv more.csv -t price --model neuron --no-report --json").json[
            "model_file"
        ]
        == "model.neurofit"
    )

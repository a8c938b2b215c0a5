"""A real cluster: worker processes on loopback."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load

distributed, dd = pytest.importorskip("distributed"), pytest.importorskip("dask.dataframe")
pytestmark = pytest.mark.usefixtures("small_sample", "small_blocks")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture
def folder(sales, tmp_path):
    """Sorted by the label, whose last level is in one file only. One file is empty."""
    table, cuts = sales.sort_values("shop"), [0, 20, 20, 3000, 5500, 6000]
    (tmp_path / "sales").mkdir()
    for number in range(5):
        table[cuts[number] : cuts[number + 1]].to_parquet(
            tmp_path / f"sales/{number}.parquet", index=False
        )
    return tmp_path / "sales"


def split(table):
    return table.drop(columns="y"), table["y"]


def kill_a_worker(client):
    """The one that holds most."""
    held = client.has_what()
    os.kill(client.run(os.getpid)[max(held, key=lambda worker: len(held[worker]))], signal.SIGKILL)


def test_the_neuron_is_exact_though_a_worker_dies(client, folder, sales, tmp_path):
    def die_once(part):
        if len(part) == 2500 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dd.read_parquet(folder)
    model = NeuronRegressor().fit(*split(frame.map_partitions(die_once, meta=frame._meta)))
    whole = NeuronRegressor().fit(*split(sales))
    assert (tmp_path / "died").exists()
    for own, exact in zip(model.summary().coefficients, whole.summary().coefficients, strict=True):
        for figure in ("coefficient", "std_error", "hc3_std_error"):
            assert own[figure] == pytest.approx(exact[figure], rel=1e-9)
    assert_allclose(model.predict(frame).compute(), whole.predict(frame.compute()), atol=1e-9)


def test_targets_from_another_run_of_a_shuffle_are_refused(client, folder):
    frame = dd.read_parquet(folder).shuffle("shop")
    with pytest.raises(NeurofitError, match="may not line up"):
        NeuronRegressor().fit(frame[["a"]].values, frame.y.values)


def test_a_killed_worker_changes_nothing_in_a_network(client, folder, sales):
    def kill_midway(epoch):
        if epoch.epoch == 2:
            kill_a_worker(client)

    frame, before = dd.read_parquet(folder), set(client.run(os.getpid).values())
    calm, shaken = (
        NetworkRegressor(effort="fast", max_iter=4, callback=callback).fit(*split(frame))
        for callback in (None, kill_midway)
    )
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != before
    assert_array_equal(shaken.predict(sales), calm.predict(sales))
    assert shaken.score(*split(sales)) > 0.7


def test_the_command_gives_what_it_gives_on_one_machine(cluster, folder, command, sales):
    there = f"--scheduler {cluster.scheduler_address}"
    fit = "fit sales -t y --effort fast --epochs 2 --no-report --model network --json"
    results = [
        command(f"{fit} --out {name} {how}").json
        for name, how in (("here", "--stream"), ("there", there))
    ]
    assert results[0]["test"] == results[1]["test"]
    assert np.array_equal(load("here").predict(sales), load("there").predict(sales))
    for use in ("predict there sales", "evaluate there sales"):
        assert command(f"{use} {there}").out == command(f"{use} --stream").out != ""


def test_a_fault_on_a_worker_ends_in_one_message(cluster, sales, command):
    lines = sales.to_csv(index=False).splitlines()
    Path("sales.csv").write_text("\n".join([*lines[:5990], "1,2", *lines[5990:]]))
    outcome = command(f"fit sales.csv -t y --scheduler {cluster.scheduler_address}")
    assert outcome.status == 2 and "line 5991" in outcome.err

"""Fits side by side give the serial results, and leave the process as they found it."""

import os
import random as python_random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info

from neurofit import NetworkRegressor, NeuronRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def nothing_global_changes():
    def state():
        threads = {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()}
        return threads, np.random.get_state(), python_random.getstate()  # noqa: NPY002

    import scipy.optimize  # noqa: F401 (it brings a BLAS of its own)

    before = state()
    yield
    assert_equal(state(), before)


def test_eight_threads(homes):
    shared = NetworkRegressor(effort="fast", max_iter=3).fit(*homes)

    def work(number):
        models = (
            NeuronRegressor(),
            NeuronRegressor(loss="huber"),
            NetworkRegressor(effort="fast", max_iter=3),
            NetworkRegressor(solver="adam", max_iter=3),
        )
        own = models[number % 4].set_params(random_state=number).fit(*homes)
        return [model.predict(homes[0]) for model in (own, shared, shared, shared)]

    serial = list(map(work, range(16)))
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(work, range(16))), serial)


def test_no_seed_is_taken_from_the_global_generator(curve):
    first, second = (
        NetworkRegressor(solver="adam", max_iter=1, random_state=None).fit(*curve) for _ in range(2)
    )
    assert (first.predict(curve[0]) != second.predict(curve[0])).any()


def test_a_grid_search_in_two_processes(homes):
    model, grid = NetworkRegressor(effort="fast", max_iter=3), {"alpha": [0, 0.1]}
    serial, parallel = (GridSearchCV(model, grid, cv=2, n_jobs=n).fit(*homes) for n in (1, 2))
    assert_array_equal(*(search.cv_results_["mean_test_score"] for search in (serial, parallel)))
    assert_array_equal(serial.predict(homes[0]), parallel.predict(homes[0]))


WORKERS = """
import multiprocessing, sys, warnings
import numpy as np, pandas as pd
from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor

def work(seed):
    warnings.simplefilter("ignore")
    X = pd.read_csv("homes.csv")
    y = X.pop("price")
    models = NeuronRegressor(), NetworkRegressor(effort="fast", max_iter=3, random_state=seed)
    try:
        models[0].fit(X, y).predict(X.assign(size="large"))
    except NeurofitError as error:
        return str(error), [model.fit(X, y).predict(X).tolist() for model in models]

if __name__ == "__main__":
    serial = list(map(work, range(3)))  # first, so that the workers inherit threads that are gone
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        assert pool.map_async(work, range(3)).get(120) == serial and all(serial)
"""


@pytest.mark.parametrize("method", ["spawn", *["fork"] * hasattr(os, "fork")])
def test_worker_processes(method, homes_csv, tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS)
    subprocess.run([sys.executable, "workers.py", method], cwd=tmp_path, check=True)

"""What only a fresh process can show."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

from neurofit import NetworkRegressor, NeuronRegressor


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize(
    "arguments", [["-c", "import neurofit"], ["-m", "neurofit", "--help"]], ids=["import", "help"]
)
def test_starting_loads_nothing_heavy(arguments):
    imported = python("-X", "importtime", *arguments).stderr
    assert "neurofit" in imported
    assert [name for name in ("numba", "sklearn", "polars", "matplotlib") if name in imported] == []


def test_the_command_never_loads_scikit_learn(homes_csv, tmp_path):
    fit = ["fit", homes_csv, "-t", "price", "--model", "neuron", "--out", tmp_path / "model"]
    imported = python("-X", "importtime", "-m", "neurofit", *fit).stderr
    assert "numba" in imported and "sklearn" not in imported


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the features named are x86's")
@pytest.mark.parametrize(
    ("cpu", "features"), [("x86-64-v3", "+avx,+avx2,+fma"), ("x86-64", "")], ids=["avx2", "sse2"]
)
def test_results_are_right_without_avx512(cpu, features, tmp_path):
    here = Path(__file__).parent
    chosen = "any_shape or exact_to_rounding or embedding_gradients or textbook or the_paper"
    files = [here / "engine/test_network.py", here / "estimators/test_training.py"]
    done = python(
        "-m",
        "pytest",
        "-qs",
        "-p",
        "no:cacheprovider",
        "-k",
        chosen,
        *files,
        NUMBA_CPU_NAME=cpu,
        NUMBA_CPU_FEATURES=features,
        NUMBA_CACHE_DIR=str(tmp_path),
    )
    assert "19 passed" in done.stdout


def test_the_first_run_says_that_it_compiles_and_the_second_does_not(tmp_path):
    program = ["-c", "from neurofit import activations; activations.relu(1)"]
    first, second = (python(*program, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert "compiling" in first and second == ""


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_fits_on_many_threads_give_the_serial_results(curve):
    def fit(number):
        models = (
            NeuronRegressor(),
            NetworkRegressor(effort="fast", max_iter=3),
            NetworkRegressor(solver="adam", max_iter=3),
        )
        return models[number % 3].set_params(random_state=number).fit(*curve).predict(curve[0])

    serial, blas = list(map(fit, range(9))), threadpool_info()
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(np.array(list(pool.map(fit, range(9)))), serial)
    assert threadpool_info() == blas

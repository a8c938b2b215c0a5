"""What only a fresh process can show."""

import os
import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import neurofit
from neurofit import NeuronRegressor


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


@pytest.mark.recompiles
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the features named are x86's")
@pytest.mark.parametrize(
    ("cpu", "features"),
    [
        ("x86-64-v3", "+avx,+avx2,+fma"),
        ("x86-64", ""),
        ("x86-64-v3", "+avx512f,-avx512f,+avx,+avx2,+fma"),  # the later flag wins in LLVM
    ],
    ids=["avx2", "sse2", "the tiles of avx512"],
)
def test_results_are_right_on_other_processors(cpu, features, tmp_path):
    here = Path(__file__).parent
    chosen = "any_shape or exact_to_rounding or embedding_gradients or textbook or the_paper"
    files = [here / "engine/nn/test_network.py", here / "fitting/test_training.py"]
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


@pytest.fixture
def installed(tmp_path):
    """A copy of the package with nothing compiled, and the environment in which it is used."""
    shutil.copytree(
        Path(neurofit.__file__).parent,
        tmp_path / "site/neurofit",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    return tmp_path / "site/neurofit", {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_CACHE_DIR": ""}


def test_an_upgrade_runs_no_stale_kernel(installed):
    """The kernel's own file stays as it is, and the one that changes keeps its size and date."""
    (package, environment), program = (
        installed,
        "from neurofit import activations as a; print(a.relu(-2))",
    )
    environment["PYTHONDONTWRITEBYTECODE"] = "1"
    first, second = (python("-c", program, **environment) for _ in range(2))
    assert "compiling" in first.stderr and second.stderr == "" and float(second.stdout) == 0
    callee = package / "engine/jit/simd.py"
    dates = callee.stat()
    callee.write_text(
        callee.read_text().replace(
            'maximum, 2, _replace_where("<")', 'maximum, 2, _replace_where(">")'
        )
    )
    os.utime(callee, ns=(dates.st_atime_ns, dates.st_mtime_ns))
    assert float(python("-c", program, **environment).stdout) == -2


def test_a_read_only_install_with_no_home(installed, homes_csv, tmp_path):
    package, environment = installed
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()  # permissions would not stop root
    nowhere = dict.fromkeys(
        ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"], str(homes_csv / "home")
    )
    files = sorted(package.rglob("*"))
    fit = ["fit", homes_csv, "-t", "price", "--model", "neuron", "--out", tmp_path / "model"]
    assert "Wrote the report" in python("-m", "neurofit", *fit, **environment, **nowhere).stdout
    assert sorted(package.rglob("*")) == files


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX signals and limits")
@pytest.mark.parametrize(
    "fault",
    [
        "os.fsync = lambda file: os.kill(os.getpid(), 9)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))",
    ],
    ids=["kill", "no room"],
)
def test_a_save_that_fails_leaves_the_old_file_whole(fault, tmp_path):
    program = f"""if True:
        import os, resource, sys
        from neurofit.model.io.storage import load_model, save_model
        model = load_model(sys.argv[1])
        {fault}
        save_model(model, sys.argv[2])
    """
    (tmp_path / "model").write_text("the old one")
    new = Path(__file__).parent / "model_files/format_1/network.neurofit"
    done = subprocess.run(
        [sys.executable, "-c", program, new, tmp_path / "model"], capture_output=True, text=True
    )
    assert done.returncode == -9 or "NeurofitError: Cannot write" in done.stderr
    assert (tmp_path / "model").read_text() == "the old one"


@pytest.mark.parametrize("how", ["--no-stream", "--chunk-rows=2000"])
@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_quietly(how, unbuffered, homes, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    NeuronRegressor().fit(homes[0][["size"]], homes[1]).save(tmp_path / "model")
    (tmp_path / "many.csv").write_text("size\n" + "100\n" * 50_000)
    arguments = [sys.executable, "-m", "neurofit", "predict", "model", "many.csv", how]
    with subprocess.Popen(
        arguments, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"size,prediction")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("onnx", "export model", "onnx"),
        ("distributed", "fit homes.csv -t price --scheduler 127.0.0.1:1", "dask"),
    ],
)
def test_a_missing_extra_names_its_install_command(
    module, arguments, extra, homes_csv, homes, command, monkeypatch
):
    NeuronRegressor().fit(*homes).save("model")
    for own in (
        "neurofit.model.io.onnx",
        "neurofit.cli.export",
        "neurofit.engine.parallel.cluster",
    ):
        monkeypatch.delitem(sys.modules, own, raising=False)
    monkeypatch.setitem(sys.modules, module, None)
    outcome = command(arguments)
    assert outcome.status == 2 and f'pip install ".[{extra}]"' in outcome.err


def test_version_and_completion(command, monkeypatch, tmp_path):
    assert command("--version").out == f"neurofit {version('neurofit')}\n"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SHELL", "/usr/bin/fish")
    assert command("--install-completion").status == 0
    script = (tmp_path / ".config/fish/completions/neurofit.fish").read_text()
    assert script.strip() == command("--show-completion fish").out.strip()
    asked = {
        "_NEUROFIT_COMPLETE": "bash_complete",
        "COMP_WORDS": "neurofit fit --wei",
        "COMP_CWORD": "2",
    }
    assert python("-m", "neurofit", **asked).stdout.strip() == "plain,--weight"


@pytest.mark.skipif(os.name != "posix", reason="it needs POSIX limits")
def test_output_that_does_not_fit_ends_in_one_message(homes, homes_csv, tmp_path):
    NeuronRegressor().fit(*homes).save(tmp_path / "model")
    program = (
        "import resource; from neurofit.cli.app import main\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)); main()"
    )
    with (tmp_path / "out").open("wb") as out:
        arguments = [sys.executable, "-u", "-c", program, "predict", tmp_path / "model", homes_csv]
        done = subprocess.run(arguments, stdout=out, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and done.stderr.splitlines()[-1:] == [
        "Error: Cannot write the output: File too large."
    ]


def test_a_pipe_that_windows_has_closed_ends_quietly(command, monkeypatch):
    def closed(*arguments):
        raise OSError(22, "Invalid argument")

    monkeypatch.setattr("neurofit.cli.demo.run_demo", closed)
    monkeypatch.setattr(os, "dup2", lambda *_: None)
    outcome = command("demo")
    assert (outcome.status, outcome.err) == (1, "")


RELU = "from neurofit import activations as a; print(a.relu(2))"


def test_a_damaged_cache_heals(tmp_path):
    python("-c", RELU, NUMBA_CACHE_DIR=str(tmp_path))
    for pattern in ("*.nbc", "*.nbi"):
        (file,) = tmp_path.rglob(pattern)
        content = file.read_bytes()
        file.write_bytes(
            content[: len(content) // 2] + b"\xff" * 64 + content[len(content) // 2 + 64 :]
        )
        assert "compiling" in python("-c", RELU, NUMBA_CACHE_DIR=str(tmp_path)).stderr
    done = python("-c", RELU, NUMBA_CACHE_DIR=str(tmp_path))
    assert (float(done.stdout), done.stderr) == (2, "")


def test_a_numba_without_the_private_names_costs_only_the_cache():
    rename = "import numba.core.ccallback, numba.core.caching as c; del c.FunctionCache"
    done = python("-c", f"{rename}; {RELU}")
    assert float(done.stdout) == 2 and "compiling" in done.stderr


def test_threads_follow_the_cpu_quota():
    program = (
        "import joblib; joblib.cpu_count = lambda: 1\n"
        "from neurofit.engine.parallel.threads import thread_count\n"
        "print(thread_count(None), thread_count(8))"
    )
    assert python("-c", program).stdout.split() == ["1", "1"]

"""The commands and their options. Each imports what it needs when it runs, so help is quick."""

import atexit
import errno
import gc
import io
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from neurofit.data.options import RoleOptions, StreamOptions
from neurofit.errors import NeurofitError
from neurofit.fronts import Front, entered_through
from neurofit.progress import remark
from neurofit.reading.options import ReadOptions
from neurofit.settings import NetworkSettings, Settings
from neurofit.workflow.options import StudyOptions

from .completion import with_completion
from .options import SectionedCommand, as_time, as_value, with_options
from .terminal import INTERRUPTED

PATH = click.Path(path_type=Path, readable=False)  # what is wrong with a path is said on opening it
TABLE_FILES = (
    "FILE is CSV, TSV, gzip, xlsx, xls, Parquet, JSON or JSON Lines, or - for standard input. "
    "Several files, a folder or a pattern such as 'sales/*.parquet' are read as one table."
)

table_file = click.argument("files", metavar="FILE...", type=PATH, nargs=-1, required=True)
model_file = click.argument("model_path", metavar="MODEL", type=PATH)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print the result as one JSON object."
)
level = click.option(
    "--level", default=0.9, help="The share of rows that the intervals should hold."
)
seed = click.option(
    "--seed",
    default=0,
    type=click.IntRange(0),
    metavar="N",
    help="Fixes the splits and the training.",
)
COLUMNS, READING = ("Columns", RoleOptions), ("Reading the file", ReadOptions)
LARGE = "Large tables", StreamOptions
TRAINING = [("Training", Settings), ("The network", NetworkSettings)]


@click.group(
    context_settings={
        "help_option_names": ["-h", "--help"],
        "show_default": True,
        "max_content_width": 100,
    }
)
@click.version_option(package_name="neurofit", message="%(prog)s %(version)s")
@with_completion
def app() -> None:
    """Predict a number from a table, with a neuron or a network."""


app.command_class = SectionedCommand


@app.command()
def demo() -> None:
    """Fit and predict on a small simulated table of ice-cream sales."""
    from .demo import run_demo

    run_demo()


@app.command(epilog=TABLE_FILES)
@table_file
@click.option("--out", type=PATH, help="Where to save the model.")
@click.option("--report", type=PATH, help="Where to write the HTML report.")
@click.option("--no-report", is_flag=True, help="Write no report.")
@click.option("--animate", type=PATH, help="Film the training as a GIF.")
@click.option("--log", type=PATH, help="Write each epoch's cost here as it ends.")
@as_json
@with_options(COLUMNS, ("The study", StudyOptions), READING, LARGE, *TRAINING)
def fit(files: list[Path], options: dict[str, Any], **outputs: Any) -> None:
    """Learn a column, measure the error, and save the model."""
    from .fit import Outputs, run_fit

    run_fit(files, options, Outputs(**outputs), ["neurofit", *sys.argv[1:]])


@app.command(epilog=TABLE_FILES)
@model_file
@click.argument("files", metavar="[FILE]...", nargs=-1, type=PATH)
@click.option(
    "--ahead",
    type=click.IntRange(1),
    metavar="N",
    help="In place of a file: forecast each series' next N periods.",
)
@click.option("--out", type=PATH, help="Where to write; standard output if not given.")
@level
@click.option("--explain", is_flag=True, help="Add what each column contributes to the prediction.")
@click.option("--json", "as_json", is_flag=True, help="Write a JSON array, whatever the input is.")
@with_options(READING, LARGE)
def predict(**arguments: Any) -> None:
    """Write each row with its prediction, interval and notes."""
    from .predict import run_predict

    run_predict(**arguments)


@app.command(epilog=TABLE_FILES)
@model_file
@table_file
@click.option("--against", type=PATH, metavar="MODEL", help="Another model, to compare with.")
@level
@as_json
@with_options(READING, LARGE)
def evaluate(**arguments: Any) -> None:
    """Measure a saved model's error on a file that has the target too."""
    from .evaluate import run_evaluate

    run_evaluate(**arguments)


@app.command(epilog=TABLE_FILES)
@model_file
@table_file
@as_json
@with_options(READING, LARGE)
def drift(**arguments: Any) -> None:
    """Compare new rows with those of training. Exits with 1 if they differ."""
    from .drift import run_drift

    run_drift(**arguments)


@app.command(epilog=TABLE_FILES)
@table_file
@click.option("--solver", multiple=True, help="A solver to try; repeat it.")
@click.option("--learning-rate", type=float, multiple=True, help="A rate to try; repeat it.")
@click.option("--hidden", multiple=True, help="A layout to try, like 16,16; 0 is one neuron.")
@click.option("--activation", default="auto", help="For the hidden layers, or the one neuron.")
@click.option("--epochs", "--max-iter", "max_iter", default=50, help="Epochs for each run.")
@click.option("--batch-size", type=int, help="Rows per step, for mbgd and adam.")
@click.option("--test-size", default=0.2, help="The share of rows held out.")
@seed
@click.option(
    "--time", default="auto", help="The column that puts the rows in time order, or none."
)
@click.option("--out", type=PATH, help="Where to draw: .png, .svg or .pdf.")
@with_options(COLUMNS, READING, LARGE)
def compare(
    files: list[Path],
    solver: list[str],
    learning_rate: list[float],
    hidden: list[str],
    test_size: float,
    seed: int,
    out: Path | None,
    options: dict[str, Any],
    **common: Any,
) -> None:
    """Draw the errors of solvers, rates or layouts side by side."""
    from .compare import run_compare

    common["time"] = as_time(common["time"])
    common = {name: value for name, value in common.items() if name == "time" or value is not None}
    variants = solver, learning_rate, list(map(as_value, hidden))
    run_compare(files, variants, common | {"random_state": seed}, test_size, out, options)


@app.command()
@model_file
@click.option("--out", type=PATH, help="Where to write.")
def export(model_path: Path, out: Path | None) -> None:
    """Write a saved model as ONNX, encoding and all."""
    from .export import run_export

    run_export(model_path, out)


@entered_through(Front.COMMAND)
def main() -> None:
    # Imports make many objects and no garbage. Searching them would take a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Fits hold BLAS to one thread, so its others would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout.buffer, io.RawIOBase):
        # Unbuffered output would drop, in silence, whatever a single write did not get through.
        sys.stdout = io.TextIOWrapper(
            io.BufferedWriter(sys.stdout.buffer), sys.stdout.encoding, line_buffering=True
        )
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    output = sys.stdout  # on a closed pipe, Click puts in its place one whose flush hides errors
    try:
        try:
            sys.exit(app.main(prog_name="neurofit", standalone_mode=False) or 0)
        finally:
            output.flush()
    except NeurofitError as error:
        remark([error], "Error: ")
        sys.exit(2)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except OSError as error:
        with suppress(OSError):  # or Python would flush, and fail, again at its exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), output.fileno())
        # A reader such as head has all that it wants. Windows calls that an invalid argument.
        if error.errno in (errno.EPIPE, errno.EINVAL) and error.filename is None:
            sys.exit(1)
        remark(
            [f"Cannot write {error.filename or 'the output'}: {error.strerror or error}."],
            "Error: ",
        )
        sys.exit(2)

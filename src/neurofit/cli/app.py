"""The commands and their options. Each imports what it needs when it runs, so help is quick."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ..assess.roles import Roles
from ..errors import NeurofitError
from ..settings import NetworkSettings, Settings
from ..tables.reading.hints import Hints
from .options import as_value, with_options
from .terminal import remark

app = typer.Typer(
    help="Predict a number from a table, with a neuron or a network.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

TableFile = Annotated[
    Path,
    typer.Argument(
        metavar="FILE", help="CSV, TSV, gzip, xlsx, xls or Parquet; - for standard input."
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file that `fit` saved.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Level = Annotated[float, typer.Option(help="The share of rows that the intervals should hold.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes the splits and the training.")]
COLUMNS, READING = ("Columns", Roles), ("Reading the file", Hints)
TRAINING = [("Training", Settings), ("The network", NetworkSettings)]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"neurofit {version('neurofit')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def demo() -> None:
    """Do the whole job on a small simulated table of ice-cream sales."""
    from .demo import run_demo

    run_demo()


@app.command()
@with_options(COLUMNS, READING, *TRAINING)
def fit(
    file: TableFile,
    *,
    model: Annotated[
        str, typer.Option(help="neuron, network, or auto for the better one.")
    ] = "auto",
    test_size: Annotated[
        float | None, typer.Option(help="Test on this share of the rows; 0 for no test.")
    ] = None,
    test: Annotated[Path | None, typer.Option(help="Test on this file's rows.")] = None,
    validation: Annotated[Path | None, typer.Option(help="Validate on this file's rows.")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="Where to save the model.")] = None,
    log: Annotated[
        Path | None, typer.Option(help="Write each epoch's cost here as it ends.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Where to write the HTML report.")] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
    animate: Annotated[Path | None, typer.Option(help="Film the training as a GIF.")] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Learn to predict a column, measure the error on held-out rows, and save the model."""
    from .fit import FitRequest, run_fit

    run_fit(
        FitRequest(
            file,
            model,
            test_size,
            test,
            validation,
            seed,
            out,
            report,
            no_report,
            animate,
            log,
            as_json,
            options,
        )
    )


@app.command()
@with_options(READING)
def predict(
    model: ModelFile,
    file: TableFile,
    *,
    out: Annotated[
        Path | None, typer.Option(help="Where to write; standard output if not given.")
    ] = None,
    level: Level = 0.9,
    **options: Any,
) -> None:
    """Write the file's rows as CSV, each with its prediction, interval and notes."""
    from .predict import run_predict

    run_predict(model, file, out, level, options)


@app.command()
@with_options(READING)
def evaluate(
    model: ModelFile,
    file: TableFile,
    *,
    level: Level = 0.9,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Measure a saved model's error on a file that has the target too."""
    from .evaluate import run_evaluate

    run_evaluate(model, file, level, as_json, options)


@app.command()
@with_options(COLUMNS, READING)
def compare(
    file: TableFile,
    *,
    solver: Annotated[list[str] | None, typer.Option(help="A solver to try; repeat it.")] = None,
    learning_rate: Annotated[
        list[float] | None, typer.Option(help="A rate to try; repeat it.")
    ] = None,
    hidden: Annotated[
        list[str] | None, typer.Option(help="A layout to try, like 16,16; 0 is one neuron.")
    ] = None,
    activation: Annotated[
        str, typer.Option(help="For the hidden layers, or the one neuron.")
    ] = "auto",
    epochs: Annotated[
        int, typer.Option("--epochs", "--max-iter", help="Epochs for each run.")
    ] = 50,
    batch_size: Annotated[
        int | None, typer.Option(help="Rows per step, for mbgd and adam.")
    ] = None,
    test_size: Annotated[float, typer.Option(help="The share of rows held out.")] = 0.2,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="Where to draw: .png, .svg or .pdf.")] = None,
    **options: Any,
) -> None:
    """Train solvers, rates or layouts on one split, and draw their held-out error by epoch."""
    from .compare import run_compare

    variants = solver or [], learning_rate or [], list(map(as_value, hidden or []))
    common = {
        "activation": activation,
        "max_iter": epochs,
        "batch_size": batch_size,
        "random_state": seed,
    }
    run_compare(file, variants, common, test_size, out, options)


@app.command()
def export(
    model: ModelFile, out: Annotated[Path | None, typer.Option(help="Where to write.")] = None
) -> None:
    """Write a saved model as ONNX, encoding and all."""
    from .export import run_export

    run_export(model, out)


def main() -> None:
    # Imports make many objects and no garbage. Searching them would take a fifth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="neurofit")
        finally:
            sys.stdout.flush()
    except NeurofitError as error:
        remark([error], "Error: ")
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit flushes again

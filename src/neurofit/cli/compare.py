"""`neurofit compare`."""

from pathlib import Path
from typing import Any

import numpy as np

from neurofit.data.job import prepare_job
from neurofit.data.role_options import RoleOptions
from neurofit.errors import NeurofitError, require_choice
from neurofit.evaluation.comparison import compare_runs, variations
from neurofit.evaluation.holdout import Splitter
from neurofit.files import written_atomically
from neurofit.progress import progress_bar
from neurofit.reading.files.source import files_named
from neurofit.report.canvas import offscreen, rendered
from neurofit.report.learning import comparison

from .options import given
from .streaming import table_files
from .terminal import check_outputs, default_output, remark, show


def run_compare(
    files: list[Path],
    variants: tuple[list[str], list[float], list[Any]],
    common: dict[str, Any],
    test_size: float,
    out: Path | None,
    options: dict[str, Any],
) -> None:
    if not 0 < test_size < 1:
        raise NeurofitError(f"--test-size is a share between 0 and 1, like 0.2, not {test_size:g}.")
    out = out or default_output(files, ".png")
    require_choice("picture format", out.suffix.lower(), (".png", ".svg", ".pdf"))
    check_outputs([out], files_named(files))
    runs = variations(*variants, common)
    with table_files(files, options) as table, progress_bar("Reading") as on_progress:
        job = prepare_job(
            table, RoleOptions(**given(RoleOptions, options)), on_progress=on_progress
        )
    remark(job.assumed)
    if job.data.n_rows > len(job.data):
        remark([f"Comparing on a sample of {len(job.data):,} of the {job.data.n_rows:,} rows."])
    remark(job.findings, "! ")
    splits = Splitter(job, common["random_state"]).split(np.arange(len(job.data)), 1, test_size)
    with progress_bar("Training") as on_progress:
        result = compare_runs(job.data, splits, runs, on_progress)
    figure = offscreen((6.4, 4))
    comparison(result, ax=figure.add_subplot())
    with written_atomically(out) as stream:
        stream.write(rendered(figure, out.suffix[1:].lower()))
    show([*result.lines(), "", f"Drew the curves in {out}"])

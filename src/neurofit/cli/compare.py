"""`neurofit compare`."""

from pathlib import Path
from typing import Any

from neurofit.data.options import RoleOptions, StreamOptions
from neurofit.data.prepared import prepare_table
from neurofit.data.sources.tables import opened_source
from neurofit.errors import require_choice
from neurofit.evaluation.comparison import compare_runs, variations
from neurofit.files import check_outputs, written_atomically
from neurofit.options import section_of
from neurofit.progress import progress_bar, remark
from neurofit.reading.files.source import files_named
from neurofit.reading.options import ReadOptions
from neurofit.report.canvas import offscreen, rendered
from neurofit.report.learning import comparison

from .terminal import default_output, show


def run_compare(
    files: list[Path],
    variants: tuple[list[str], list[float], list[Any]],
    common: dict[str, Any],
    test_size: float,
    out: Path | None,
    options: dict[str, Any],
) -> None:
    out = out or default_output(files, ".png")
    require_choice("picture format", out.suffix.lower(), (".png", ".svg", ".pdf"))
    check_outputs([out], files_named(files))
    runs = variations(*variants, common)
    with (
        opened_source(
            files, section_of(ReadOptions, options), section_of(StreamOptions, options)
        ) as source,
        progress_bar("Reading") as on_progress,
    ):
        roles = section_of(RoleOptions, options)
        first = next(iter(runs.values()))
        table = prepare_table(source, roles, first, on_progress=on_progress)
    remark(table.assumed)
    if table.data.n_rows > len(table.data):
        remark([f"Comparing on a sample of {len(table.data):,} of the {table.data.n_rows:,} rows."])
    remark(table.findings, "! ")
    with progress_bar("Training") as on_progress:
        result = compare_runs(table.data, test_size, runs, on_progress)
    figure = offscreen((6.4, 4))
    comparison(result, ax=figure.add_subplot())
    with written_atomically(out) as stream:
        stream.write(rendered(figure, out.suffix[1:].lower()))
    show([*result.lines(), "", f"Drew the curves in {out}"])

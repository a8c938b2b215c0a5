"""`study`: from a table to a tested model."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurofit.data.dataset import Dataset
from neurofit.data.domains import require_domains
from neurofit.data.outcomes import has_two_values
from neurofit.data.prepared import PreparedTable, prepare_table, read_beside
from neurofit.data.sources.tables import FrameSource, opened_source, safe_after_fork, table_source
from neurofit.engine.training.callbacks import Callbacks
from neurofit.evaluation.study import Study, run_study
from neurofit.files import as_path
from neurofit.findings import Finding, ranked, warn_of
from neurofit.fitting.checkpoint import Checkpoint
from neurofit.fitting.solvers import choose_solver
from neurofit.fronts import Front, entered_through, spelled
from neurofit.model.amounts import outcome_name
from neurofit.model.model import Model
from neurofit.options import as_names, with_parameters
from neurofit.progress import progress_bar, remark
from neurofit.reading.files.source import files_named
from neurofit.reading.files.table_files import Streaming
from neurofit.reading.frames import is_frame
from neurofit.settings import Settings
from neurofit.tables.names import Names
from neurofit.wording import listing, quoted

from .candidates import candidates_for
from .options import SECTIONS, StudyRequest
from .result import StudyResult


class StudyInterrupted(KeyboardInterrupt):
    """Ctrl-C came once there was a model to keep. It is in `result`, untested."""

    def __init__(self, result: StudyResult) -> None:
        super().__init__("The model so far is in this exception's `result`.")
        self.result = result


@entered_through(Front.STUDY)
def study(table: Any, target: Any = (), **options: Any) -> StudyResult:
    """Learn to predict a column, and measure the error on rows that the model never saw.

    This is what `neurofit fit` does: it reads and screens the table, tries a neuron and a
    network, keeps the better, and tests it. `table` is a pandas, Polars, Arrow or Dask frame, or
    the name of a file, a folder or a pattern, or a list of such names.

    The result has `model`, a fitted estimator, and `findings`. Print it, show it in a notebook, or
    call `report(path)` or `to_dict()`. `epochs` and `hidden` are short for `max_iter` and
    `hidden_layer_sizes`.
    """
    request = StudyRequest.of({"target": target, **options})
    done, source = conduct(table, request)
    result = StudyResult(done, source, _as_call(table, request), input_files(table, request))
    if done.was_interrupted:
        raise StudyInterrupted(result)
    if request.study.checkpoint:
        as_path(request.study.checkpoint).unlink(missing_ok=True)
    warn_of(result.findings, UserWarning, stacklevel=3)
    return result


study.__doc__ = with_parameters(study.__doc__, *SECTIONS)


def conduct(table: Any, request: StudyRequest) -> tuple[Study, str]:
    """Read the table and run the study. Returns the study and the table's name."""
    candidates, findings = candidates_for(request)
    first, verbose = candidates[0], bool(request.settings.verbose)

    def progress(description: str) -> Any:
        return progress_bar(description) if verbose else nullcontext()

    reading = request.reading
    if request.roles.group and first.time and first.stated("time"):  # the group becomes an input
        reading = replace(reading, categorical=[*reading.categorical, request.roles.group])
    if first.stated("series"):  # so that shop 001 keeps its name
        names = [part for one in as_names(first.series) for part in one.split(",")]
        reading = replace(reading, categorical=[*reading.categorical, *names])
    with opened_source(table, reading, request.streaming, first.n_jobs) as source:
        with progress("Reading") as on_progress:
            is_exact = choose_solver(first) == "exact"
            on_progress = None if isinstance(source, FrameSource) else on_progress
            prepared = safe_after_fork(
                prepare_table, source, request.roles, first, is_exact, on_progress
            )
        others, remarks = _other_tables(request, prepared)
        if request.may_choose_loss and has_two_values(prepared.data):
            request = replace(request, settings=replace(request.settings, loss="log_loss"))
            candidates, findings = candidates_for(request)
            outcomes = listing(map(outcome_name, prepared.data.targets))
            remarks.append(
                f"The target has two values, so the model gives the probability of {outcomes}. "
                f"For plain regression, add {spelled('loss', 'squared_error')}."
            )
        if "exposure" in request.stated and "loss" not in request.stated:
            remarks.append(
                f"The loss is the squared error. For counts, add {spelled('loss', 'poisson')}; "
                f"for sums of claims, {spelled('loss', 'tweedie')}."
            )
        for role, data in others.items():
            require_domains(data, candidates[0], f"line {{}} of the {role} table".format)
        prepared = replace(
            prepared, assumed=prepared.assumed + remarks, findings=prepared.findings + findings
        )
        checkpoint = _checkpoint(request, prepared.data, others, candidates)
        if verbose:
            remark(prepared.assumed)
            remark([f"Resuming from {checkpoint.path}."] if checkpoint and checkpoint.runs else [])
        with progress("Training") as on_progress:
            callbacks = Callbacks(on_progress=on_progress, checkpointer=checkpoint)
            done = run_study(
                prepared, candidates, callbacks, test_share=request.study.test_size, **others
            )
    model = replace(
        done.model,
        settings=replace(done.model.settings, callback=None),
        findings=ranked([*done.model.findings, *_unread_text(done.model, reading.text)]),
        weight_name=prepared.roles.weight,
        group_name=prepared.roles.group,
        tested_errors=done.measurement.typical_errors() if done.measurement else None,
    )
    return replace(done, model=model), source.name


def _unread_text(model: Model, stated: Sequence[str]) -> list[Finding]:
    columns = model.encoder.columns
    asked = set(map(Names([one.name for one in columns]).get, stated))
    names = tuple(
        one.name for one in columns if one.name in asked and one.levels and not one.has_words
    )
    message = (
        f"The words in {quoted(names)} add nothing beyond chance, so its cells are plain labels."
    )
    return [Finding("text_column", message, names)] if names else []


def input_files(table: Any, request: StudyRequest) -> list[Path]:
    """The files that a study reads, which none of its outputs may replace."""
    tables = [
        one for one in (table, request.study.test, request.study.validation) if one is not None
    ]
    names = (one if isinstance(one, list | tuple) else [one] for one in tables if not is_frame(one))
    return files_named(name for several in names for name in several)


def _other_tables(
    request: StudyRequest, main: PreparedTable
) -> tuple[dict[str, Dataset], list[str]]:
    """The rows to test and to validate on, if they were given, and remarks on reading them."""
    datasets, remarks = {}, list[str]()
    for role in ("test", "validation"):
        if (given := getattr(request.study, role)) is not None:
            source = table_source(
                given,
                request.reading,
                Streaming(request.streaming.is_wanted, request.streaming.chunk_rows),
            )
            loaded = safe_after_fork(read_beside, source, main)
            datasets[role] = loaded.data if role == "test" else loaded.data.as_sample()
            remarks += [f"In the {role} table: {line}" for line in loaded.remarks]
    return datasets, remarks


def _checkpoint(
    request: StudyRequest, data: Dataset, others: dict[str, Dataset], candidates: list[Settings]
) -> Checkpoint | None:
    if not request.study.checkpoint:
        return None
    # The number of threads changes no result, so a run may resume with another.
    settings = [replace(one, callback=None, n_jobs=None).as_dict() for one in candidates]
    identity = settings, request.study.test_size, list(others)
    return Checkpoint(as_path(request.study.checkpoint), [data, *others.values()], identity)


def _as_call(table: Any, request: StudyRequest) -> str:
    def written(value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(written, value))}]"
        if isinstance(value, dict):
            return f"{{{', '.join(f'{written(k)}: {written(v)}' for k, v in value.items())}}}"
        if isinstance(value, os.PathLike):
            return repr(os.fspath(value))
        if isinstance(value, str | int | float | None):
            return repr(value)
        return "frame" if is_frame(value) else "..."

    keywords = (f"{name}={written(value)}" for name, value in request.stated.items())
    return f"neurofit.study({', '.join([written(table), *keywords])})"

"""`neurofit fit`."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from neurofit.data.dataset import Dataset
from neurofit.data.job import prepare_job
from neurofit.data.role_options import RoleOptions
from neurofit.engine.training.callbacks import Callbacks, Epoch
from neurofit.errors import NeurofitError, require_choice
from neurofit.evaluation.study import Study, run_study
from neurofit.files import unused_path, written_atomically
from neurofit.fitting.checkpoint import Checkpoint
from neurofit.fitting.plan import choose_method
from neurofit.model.io.storage import SUFFIX, save_model
from neurofit.progress import progress_bar
from neurofit.reading.files.source import files_named
from neurofit.reading.files.table_files import Streaming, TableFiles
from neurofit.settings import NetworkSettings, NeuronSettings, Settings
from neurofit.wording import listing

from .fit_result import as_json, as_text
from .options import given
from .streaming import table_files
from .terminal import INTERRUPTED, check_outputs, default_output, remark, show, show_json


@dataclass(frozen=True)
class FitRequest:
    files: Sequence[Path]
    model: str = "auto"
    test_size: float | None = None
    test: Path | None = None
    validation: Path | None = None
    seed: int = 0
    out: Path | None = None
    report: Path | None = None
    no_report: bool = False
    animate: Path | None = None
    log: Path | None = None
    checkpoint: Path | None = None
    as_json: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    command: list[str] = field(default_factory=lambda: ["neurofit", *sys.argv[1:]])


def run_fit(request: FitRequest) -> None:
    _check(request)
    with _epoch_log(request) as callback, table_files(request.files, request.options) as files:
        study = _study(request, files, _candidates(request, callback))

    # A default name is chosen only now, since another run may have taken one meanwhile.
    out = request.out or default_output(request.files, SUFFIX)
    save_model(study.model, out)
    remark(study.model.findings, "! ")
    if not request.as_json:
        show([*as_text(study), "", f"Saved the model as {out}"])
    pictures = {} if study.was_interrupted else _draw(study, request, out)
    if request.as_json:
        written = {f"{what}_file": str(path) for what, path in {"model": out, **pictures}.items()}
        show_json(as_json(study) | written)
    else:
        show(f"Wrote the {what} to {path}" for what, path in pictures.items())
    if study.was_interrupted:
        raise SystemExit(INTERRUPTED)
    if request.checkpoint:
        request.checkpoint.unlink(missing_ok=True)


def _check(request: FitRequest) -> None:
    """Refuse, before any work, what could not end well."""
    _candidates(request, None)
    if request.test and request.test_size is not None:
        raise NeurofitError("Give --test or --test-size, not both.")
    if request.report and request.no_report:
        raise NeurofitError("Give --report or --no-report, not both.")
    if request.checkpoint and request.options.get("time_limit"):
        raise NeurofitError(
            "Give --checkpoint or --time-limit, not both: a timed run cannot be repeated."
        )
    model = request.out or default_output(request.files, SUFFIX)
    inputs = files_named([*request.files, *filter(None, [request.test, request.validation])])
    check_outputs([model, request.report, request.animate, request.log, request.checkpoint], inputs)


def _study(request: FitRequest, files: TableFiles, candidates: list[Settings]) -> Study:
    roles, first = RoleOptions(**given(RoleOptions, request.options)), candidates[0]
    with progress_bar("Reading") as on_progress:
        job = prepare_job(
            files, roles, choose_method(first, one_pass=False).solver == "exact", on_progress
        )
    remark(job.assumed)
    others: dict[str, Dataset] = {}
    for role, path in (("test", request.test), ("validation", request.validation)):
        if path:
            loaded = job.read_another(TableFiles([path], files.options, Streaming(is_wanted=None)))
            remark(loaded.remarks, f"In the {role} file: ")
            others[role] = loaded.data if role == "test" else loaded.data.as_sample()
    checkpoint = None
    if request.checkpoint:
        # The number of threads changes no result, so a run may resume with another.
        options = [replace(one, callback=None, n_jobs=None).as_dict() for one in candidates]
        checkpoint = Checkpoint(
            request.checkpoint,
            [job.data, *others.values()],
            (options, request.test_size, list(others)),
        )
        remark([f"Resuming from {request.checkpoint}."] * bool(checkpoint.runs))
    with progress_bar("Training") as on_progress:
        callbacks = Callbacks(on_progress=on_progress, checkpointer=checkpoint)
        return run_study(job, candidates, callbacks, test_share=request.test_size, **others)


def _draw(study: Study, request: FitRequest, model_path: Path) -> dict[str, Path]:
    """Write the report and the animation where they are wanted. Matplotlib is slow to import."""
    written = {}
    if not request.no_report:
        from neurofit.report.page import report_page

        page = report_page(
            study, listing((path.name for path in request.files), 3), shlex.join(request.command)
        )
        written["report"] = request.report or unused_path(str(model_path.with_suffix("")), ".html")
        with written_atomically(written["report"]) as stream:
            stream.write(page.encode(errors="replace"))
    if request.animate:
        from neurofit.report.animation import film

        film(study.job.data, study.model.settings).save(request.animate)
        written["animation"] = request.animate
    return written


def _candidates(request: FitRequest, callback: Callable[[Epoch], None] | None) -> list[Settings]:
    """The models to try. An option that only one kind has decides for that kind."""
    require_choice("model", request.model, ("auto", "neuron", "network"))
    fixed: dict[str, Any] = {"random_state": request.seed, "callback": callback}
    shared, every = given(NeuronSettings, request.options), given(NetworkSettings, request.options)
    neuron, network = NeuronSettings(**shared, **fixed), NetworkSettings(**every, **fixed)
    network.check()
    network_only = [
        f"--{name.replace('_', '-')}" for name in every if name not in (*shared, "effort")
    ]
    if request.model == "neuron" and network_only:
        raise NeurofitError(
            f"A neuron has no use for {listing(network_only)}. Use --model network."
        )
    if request.model == "network" or network_only:
        return [network]
    return [neuron] if request.model == "neuron" or neuron.solver == "exact" else [neuron, network]


@contextmanager
def _epoch_log(request: FitRequest) -> Iterator[Callable[[Epoch], None] | None]:
    """A callback that adds a line of CSV for each epoch, for following a run from outside."""
    if (path := request.log) is None:
        yield None
        return
    goes_on = request.checkpoint and request.checkpoint.exists() and path.is_file()
    logged = set(path.read_text().splitlines() if goes_on else ())
    with path.open("a" if goes_on else "w", buffering=1) as file:

        def add(line: str) -> None:
            if line not in logged:  # a resumed run repeats the epochs since its last save
                print(line, file=file)

        def write(epoch: Epoch) -> None:
            kind = "neuron" if len(epoch.networks[0].sizes) == 2 else "network"
            mse = "" if epoch.validation_mse is None else epoch.validation_mse
            add(f"{kind},{epoch.epoch},{epoch.cost},{mse}")

        add("model,epoch,cost,validation_mse")
        yield write

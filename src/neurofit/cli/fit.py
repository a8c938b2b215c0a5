"""`neurofit fit`."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from ..assess import verdict
from ..assess.job import prepare_job, read_like
from ..assess.roles import Roles
from ..assess.study import Study, run_study
from ..engine.metrics import error_figures
from ..engine.referee import Epoch
from ..errors import NeurofitError, require_choice
from ..files import unused_path, written_atomically
from ..model.storage import SUFFIX, save_model
from ..model.summary import coefficient_cells, coefficient_table, equation_notes, equations
from ..progress import progress_bar
from ..settings import NetworkSettings, NeuronSettings, Settings
from ..tables.reading.hints import Hints
from ..wording import aligned, listing
from .options import given
from .terminal import INTERRUPTED, check_outputs, default_output, remark, show, show_json

_MOST_TERMS_SHOWN = 40


@dataclass(frozen=True)
class FitRequest:
    file: Path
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
    as_json: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    command: list[str] = field(default_factory=lambda: ["neurofit", *sys.argv[1:]])


def run_fit(request: FitRequest) -> None:
    roles, hints = Roles(**given(Roles, request.options)), Hints(**given(Hints, request.options))
    if request.test and request.test_size is not None:
        raise NeurofitError("Give --test or --test-size, not both.")
    if request.report and request.no_report:
        raise NeurofitError("Give --report or --no-report, not both.")
    outputs = [
        request.out or default_output(request.file, SUFFIX),
        request.report,
        request.animate,
        request.log,
    ]
    check_outputs(outputs, [request.file, request.test, request.validation])

    with _epoch_log(request.log) as callback:
        candidates = _candidates(request, callback)
        job = prepare_job(request.file, roles, hints)
        remark(job.assumed)
        others = {}
        for role, path in (("test", request.test), ("validation", request.validation)):
            if path:
                others[role], assumed = read_like(
                    path, hints, job.data.table.columns, job.data.targets
                )
                remark(assumed, f"In the {role} file: ")
        with progress_bar("Training") as on_progress:
            study = run_study(
                job, candidates, test_share=request.test_size, on_progress=on_progress, **others
            )

    # A default name is chosen only now, since another run may have taken one meanwhile.
    out = request.out or default_output(request.file, SUFFIX)
    save_model(study.model, out)
    remark(study.model.findings, "! ")
    if not request.as_json:
        show([*_as_text(study), "", f"Saved the model as {out}"])
    pictures = {} if study.was_interrupted else _draw(study, request, out)
    if request.as_json:
        show_json(
            _as_json(study)
            | {f"{what}_file": str(path) for what, path in {"model": out, **pictures}.items()}
        )
    else:
        show(f"Wrote the {what} to {path}" for what, path in pictures.items())
    if study.was_interrupted:
        raise SystemExit(INTERRUPTED)


def _draw(study: Study, request: FitRequest, model_path: Path) -> dict[str, Path]:
    """Write the report and the animation where they are wanted. Matplotlib is slow to import."""
    written = {}
    if not request.no_report:
        from ..report.page import report_page

        page = report_page(study, request.file.name, shlex.join(request.command))
        written["report"] = request.report or unused_path(str(model_path.with_suffix("")), ".html")
        with written_atomically(written["report"]) as stream:
            stream.write(page.encode(errors="replace"))
    if request.animate:
        from ..report.animation import film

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
def _epoch_log(path: Path | None) -> Iterator[Callable[[Epoch], None] | None]:
    """A callback that adds a line of CSV for each epoch, for following a run from outside."""
    if path is None:
        yield None
        return
    with path.open("w", buffering=1) as file:

        def write(epoch: Epoch) -> None:
            kind = "neuron" if len(epoch.networks[0].sizes) == 2 else "network"
            mse = "" if epoch.validation_mse is None else epoch.validation_mse
            print(kind, epoch.epoch, epoch.cost, mse, sep=",", file=file)

        print("model,epoch,cost,validation_mse", file=file)
        yield write


def _as_text(study: Study) -> list[str]:
    lines = [verdict.data_in_words(study), *verdict.headlines(study)]
    if comparison := verdict.comparison(study):
        lines += ["", *aligned(comparison)]
    if terms := coefficient_table(study.model):
        lines += ["", *aligned(coefficient_cells(terms[:_MOST_TERMS_SHOWN]))]
        if len(terms) > _MOST_TERMS_SHOWN:
            lines.append(
                f"… and {len(terms) - _MOST_TERMS_SHOWN:,} more terms; --json has them all."
            )
        lines += equations(study.model) + equation_notes(study.model)
    return lines


def _as_json(study: Study) -> dict[str, Any]:
    job, measurement, data = study.job, study.measurement, study.job.data
    means = data.target_means().tolist()
    result: dict[str, Any] = {
        "model": study.model.settings.kind,
        "target": data.target_names[0] if data.is_vector else data.target_names,
        "features": data.table.names,
        "rows": job.rows_read,
        "rows_used": len(data),
        "target_mean": means[0] if data.is_vector else means,
        "headline": " ".join(verdict.headlines(study)),
        "test": None,
        "findings": list(map(asdict, study.model.findings)),
        "assumed": job.assumed,
        "coefficients": coefficient_table(study.model),
    }
    if measurement:
        test = measurement.test
        result["test"] = error_figures(test.y, measurement.predicted, test.weights)
        result["measured"] = {"how": measurement.how, "rows": len(test)}
        result["test_by_target"] = dict(
            zip(data.target_names, map(asdict, measurement.scores()), strict=True)
        )
        result["candidates"] = {
            name: error_figures(test.y, predicted, test.weights)
            for name, predicted in measurement.by_candidate.items()
        }
    return result

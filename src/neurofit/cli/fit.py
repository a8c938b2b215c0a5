"""`neurofit fit`: a study, with its model, answer and report written out."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from neurofit.engine.training.callbacks import Epoch
from neurofit.errors import NeurofitError
from neurofit.evaluation.study import Study
from neurofit.files import as_path, check_outputs, unused_path
from neurofit.inspection.replay import replay
from neurofit.model.io.storage import SUFFIX, save_model
from neurofit.progress import remark
from neurofit.workflow.options import StudyRequest
from neurofit.workflow.result import StudyResult, answer_lines
from neurofit.workflow.study import conduct, input_files

from .terminal import INTERRUPTED, default_output, show, show_json


@dataclass(frozen=True)
class Outputs:
    out: Path | None = None
    report: Path | None = None
    no_report: bool = False
    animate: Path | None = None
    log: Path | None = None
    as_json: bool = False


def run_fit(
    files: Sequence[Path], options: dict[str, Any], outputs: Outputs, command: list[str]
) -> None:
    request = StudyRequest.of(options | {"verbose": True})
    checkpoint = as_path(request.study.checkpoint) if request.study.checkpoint else None
    if outputs.report and outputs.no_report:
        raise NeurofitError("Give --report or --no-report, not both.")
    inputs = input_files(files, request)
    model_path = outputs.out or default_output(files, SUFFIX)
    check_outputs([model_path, outputs.report, outputs.animate, outputs.log, checkpoint], inputs)

    with _epoch_log(outputs.log, checkpoint) as callback:
        request = replace(request, settings=replace(request.settings, callback=callback))
        study, source = conduct(files, request)
    result = StudyResult(study, source, shlex.join(command), inputs)

    # A default name is chosen again, since another run may have taken it meanwhile.
    model_path = outputs.out or default_output(files, SUFFIX)
    if study.was_interrupted and model_path.is_file():  # a finished model is worth more
        model_path = unused_path(f"{model_path.with_suffix('')}-interrupted", model_path.suffix)
    save_model(study.model, model_path)
    remark(result.findings, "! ")
    if not outputs.as_json:
        show([*answer_lines(study), "", f"Saved the model as {model_path}"])
    pictures = {} if study.was_interrupted else _draw(study, result, outputs, model_path)
    if outputs.as_json:
        written = {"model": model_path, **pictures}
        show_json(result.to_dict() | {f"{what}_file": str(path) for what, path in written.items()})
    else:
        show(f"Wrote the {what} to {path}" for what, path in pictures.items())
    if study.was_interrupted:
        raise SystemExit(INTERRUPTED)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)


def _draw(study: Study, result: StudyResult, outputs: Outputs, model_path: Path) -> dict[str, Path]:
    written = {}
    if not outputs.no_report:
        written["report"] = outputs.report or unused_path(str(model_path.with_suffix("")), ".html")
        result.report(written["report"])
    if outputs.animate:
        from neurofit.report.animation import film  # Matplotlib is slow to import

        film(replay(study.data, study.model.settings), study.data).save(outputs.animate)
        written["animation"] = outputs.animate
    return written


@contextmanager
def _epoch_log(
    path: Path | None, checkpoint: Path | None
) -> Iterator[Callable[[Epoch], None] | None]:
    """A callback that adds a line of CSV for each epoch, for following a run from outside."""
    if path is None:
        yield None
        return
    goes_on = checkpoint and checkpoint.exists() and path.is_file()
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

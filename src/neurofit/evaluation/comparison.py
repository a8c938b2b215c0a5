"""Several ways of training, side by side on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import DivergenceError, NeurofitError
from neurofit.fitting.fit import fit_model
from neurofit.settings import NetworkSettings, NeuronSettings, Settings
from neurofit.wording import aligned, figure

SOLVERS = ("sgd", "bgd", "mbgd", "adam")


@dataclass(frozen=True)
class Run:
    name: str
    held_out_mse: list[float]  # before training, then after each epoch
    learning_rate: float | None
    diverged: bool
    remark: str


@dataclass(frozen=True, repr=False)
class Comparison:
    runs: list[Run]

    def lines(self) -> list[str]:
        rows = [["", "learning rate", "held-out MSE", "lowest", "at epoch"]]
        for run in self.runs:
            errors = np.nan_to_num(run.held_out_mse, nan=np.inf, posinf=np.inf)
            last = "diverged" if run.diverged else figure(errors[-1])
            rate = f"{run.learning_rate:g}" if run.learning_rate else ""
            rows.append([run.name, rate, last, figure(errors.min()), str(errors.argmin())])
        return aligned(rows) + [f"{run.name}: {run.remark}" for run in self.runs if run.diverged]

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def variations(
    solvers: Sequence[str], rates: Sequence[Any], layouts: Sequence[Any], common: dict[str, Any]
) -> dict[str, Settings]:
    """Every combination, named by what differs. With nothing given, the four solvers."""
    solvers = solvers or (
        SOLVERS if len(rates) < 2 and len(layouts) < 2 else ["adam" if layouts else "bgd"]
    )
    runs: dict[str, Settings] = {}
    for solver, rate, layout in product(solvers, rates or ["auto"], layouts or [()]):
        sizes = tuple(size for size in np.atleast_1d(layout).tolist() if size)
        if sizes:
            settings: Settings = NetworkSettings(hidden_layer_sizes=sizes, **common)
        else:
            own = {name: value for name, value in common.items() if hasattr(NeuronSettings, name)}
            own |= {"activation": "linear"} if layouts else {}
            settings = NeuronSettings(**own)
        parts = [solver] if len(solvers) > 1 or len(rates) < 2 > len(layouts) else []
        parts += [f"rate {rate}"] * (len(rates) > 1)
        parts += [f"hidden {'-'.join(map(str, sizes))}" if sizes else "one neuron"] * (
            len(layouts) > 1
        )
        runs[", ".join(parts)] = replace(
            settings, solver=solver, learning_rate=rate, max_iter=common.get("max_iter", 50)
        )
        runs[", ".join(parts)].check()
    return runs


def compare_runs(
    data: Dataset,
    splits: Sequence[tuple[np.ndarray, np.ndarray]],
    runs: dict[str, Settings],
    on_progress: OnProgress = None,
) -> Comparison:
    """Train each on the first split. One that diverges is recorded, and the others go on."""
    if not splits:
        raise NeurofitError("There are too few different rows to hold any out.")
    training, held_out = map(data.take, splits[0])
    results: list[Run] = []
    callbacks = Callbacks(on_progress=on_progress)
    for name, settings in runs.items():
        try:
            stage = callbacks.between(len(results) / len(runs), (len(results) + 1) / len(runs))
            fit = fit_model(training, settings, held_out, callbacks=stage)
        except DivergenceError as error:
            rate = settings.given("learning_rate", None)
            results.append(Run(name, list(error.history["validation_mse"]), rate, True, str(error)))
            continue
        if fit.interruption:
            raise fit.interruption
        remark = " ".join(finding.message for finding in fit.model.findings)
        results.append(
            Run(name, fit.model.history["validation_mse"], fit.model.learning_rate, False, remark)
        )
    return Comparison(results)

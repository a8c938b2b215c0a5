"""Several ways of training, side by side on one split."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from neurofit.data.dataset import Dataset
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.training.callbacks import Callbacks
from neurofit.errors import DivergenceError, NeurofitError, require_known
from neurofit.fitting.fit import finished_fit
from neurofit.fitting.solvers import unused_settings
from neurofit.fronts import option_name
from neurofit.options import declared_options
from neurofit.settings import NetworkSettings, NeuronSettings, Settings
from neurofit.wording import aligned, figure, listing

from .holdout import splitter_for_tests

SOLVERS = ("sgd", "bgd", "mbgd", "adam")
_EPOCHS = 50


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
        return aligned(rows) + [f"{run.name}: {run.remark}" for run in self.runs if run.remark]

    def __repr__(self) -> str:
        return "\n".join(self.lines())


def variations(
    solvers: Sequence[str], rates: Sequence[Any], layouts: Sequence[Any], common: dict[str, Any]
) -> dict[str, Settings]:
    """Every combination, named by what differs. With nothing to vary, the four solvers."""
    for name in common:
        require_known("setting", name, declared_options(NetworkSettings))
    if common.get("warm_start"):
        raise NeurofitError("Every run starts afresh, so there is no use for warm_start.")
    common = {"max_iter": _EPOCHS} | common
    solvers = _values(solvers, "solvers", common, "solver")
    rates = _values(rates, "learning_rates", common, "learning_rate")
    layouts = _values(layouts, "layouts", common, "hidden_layer_sizes")
    varies_otherwise = len(rates) > 1 or len(layouts) > 1
    if not solvers:
        solvers = ["adam" if layouts else "bgd"] if varies_otherwise else SOLVERS

    runs: dict[str, Settings] = {}
    for solver, rate, layout in product(solvers, rates or ["auto"], layouts or [()]):
        sizes = tuple(size for size in np.atleast_1d(layout).tolist() if size)
        own = common | {"solver": solver, "learning_rate": rate}
        if sizes:
            settings: Settings = NetworkSettings(hidden_layer_sizes=sizes, **own)
        else:
            if len(layouts) > 1:  # the activation is for the other runs' hidden layers
                own["activation"] = "linear"
            settings = NeuronSettings(
                **{name: own[name] for name in own.keys() & declared_options(NeuronSettings)}
            )
        settings.check()
        words = [solver] if len(solvers) > 1 or not varies_otherwise else []
        if len(rates) > 1 and "learning_rate" not in unused_settings(settings):
            words.append(f"rate {rate}")
        if len(layouts) > 1:
            words.append(f"hidden {'-'.join(map(str, sizes))}" if sizes else "one neuron")
        runs[", ".join(words)] = settings

    stated = (
        [*common.keys() - {"max_iter"}, "learning_rate"] if rates else common.keys() - {"max_iter"}
    )
    unused = [
        option_name(name)
        for name in sorted(stated)
        if all(
            not hasattr(run, name) or name in unused_settings(run, has_validation=True)
            for run in runs.values()
        )
    ]
    if unused:
        raise NeurofitError(f"None of these runs has a use for {listing(unused)}.")
    return runs


def _values(
    several: Sequence[Any], plural: str, common: dict[str, Any], name: str
) -> Sequence[Any]:
    """The values to try: those listed, or the one that is taken out of the `common` settings."""
    one = common.pop(name, "auto")
    several = [several] if isinstance(several, str | Real) else list(several)
    if one is None or (isinstance(one, str) and one == "auto"):
        return several
    if several:
        raise NeurofitError(f"Give {name} or {plural}, not both.")
    return list(one) if isinstance(one, list | tuple) and plural != "layouts" else [one]


def compare_runs(
    data: Dataset,
    test_share: float,
    runs: dict[str, Settings],
    on_progress: OnProgress = None,
) -> Comparison:
    """Train each on one split. One that diverges is recorded, and the others go on."""
    if not (isinstance(test_share, Real) and 0 < test_share < 1):
        raise NeurofitError(
            f"{option_name('test_size')} is a share between 0 and 1, like 0.2, not {test_share!r}."
        )
    if not (splits := splitter_for_tests(data, next(iter(runs.values()))).split(1, test_share)):
        raise NeurofitError("There are too few different rows to hold any out.")
    training, held_out = map(data.take, splits[0])
    results: list[Run] = []
    callbacks = Callbacks(on_progress=on_progress)
    for name, settings in runs.items():
        try:
            stage = callbacks.between(len(results) / len(runs), (len(results) + 1) / len(runs))
            model = finished_fit(training, settings, held_out, callbacks=stage)
        except DivergenceError as error:
            rate = settings.given("learning_rate", None)
            results.append(Run(name, list(error.history["validation_mse"]), rate, True, str(error)))
            continue
        remark = " ".join(
            finding.message for finding in model.findings if finding.kind != "ignored_setting"
        )
        results.append(
            Run(name, model.history["validation_mse"], model.learning_rate, False, remark)
        )
    return Comparison(results)

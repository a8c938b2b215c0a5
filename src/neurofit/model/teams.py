"""Setting a fit's learners to work: their rows, their steps and their starting points."""

import hashlib
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ..engine.learner import Learner, Memory, Steps
from ..engine.network import Network
from ..engine.passes import Examples
from ..engine.rates import stable_rate
from ..errors import NeurofitError
from ..tables.encoder import Encoder
from ..tables.splits import other_rows, random_folds
from . import recipes
from .dataset import Dataset
from .method import TUNED, Method
from .model import Model
from .recipes import Recipe
from .start import new_network
from .target import Target

_NO_ROWS = np.arange(0)


class Teams:
    """A grid of learners: a team for each recipe, with a member for each fold of the rows."""

    def __init__(
        self,
        method: Method,
        encoder: Encoder,
        target: Target,
        data: Dataset,
        validation: Dataset | None,
        previous: Model | None,
    ) -> None:
        self.method, self.encoder, self.previous = method, encoder, previous
        self.settings, self.n_rows = method.settings, len(data)
        self.loss = target.loss(method.settings)
        dtype = previous.dtype if previous else np.float32 if method.may_round else np.float64
        self.examples = _examples(encoder, target, data, validation, dtype, self.settings.n_jobs)
        self.seed = previous.memories[0].seed if previous else _seed_of(self.settings.random_state)
        self.n_teams, n_folds = self._grid()
        self.held_out_from: str | None = None
        self.folds = self._folds(n_folds, data, validation)
        is_wide = method.is_neuron and encoder.n_features >= len(data) and not method.one_pass
        self.alpha = float(
            self.settings.given("alpha", 0.1 * (is_wide and not self.settings.stated("solver")))
        )

    def learners(self, rate: float | None) -> list[list[Learner]]:
        """Fresh learners, stepping at `rate` if it is given and else at their recipe's own."""
        teams: list[list[Learner]] = []
        for team in range(self.n_teams):
            recipe = self.method.recipes[team % len(self.method.recipes)]
            teams.append([])
            for fold, (rows, held_out) in enumerate(self.folds):
                network, memory = self._start(recipe, team * len(self.folds) + fold)
                steps = self._steps(recipe, network, len(rows), rate)
                is_alone = self.n_teams == len(self.folds) == 1
                teams[-1].append(
                    Learner(
                        network, memory, steps, self.loss, self.examples, rows, held_out, is_alone
                    )
                )
        return teams

    def default_rate(self) -> float:
        """The rate for a solver that was stated without one."""
        recipe, (rows, _) = self.method.recipes[0], self.folds[0]
        if self.method.solver in ("adam", TUNED, "lbfgs"):
            # Adam moves a weight by about the rate at each step, whatever the target's scale.
            spread = self.examples.y[: self.n_rows].std() if self.method.is_neuron else 1
            return float(f"{recipe.rate * (spread or 1):.2g}")
        size, n_batches = self._batches(recipe, len(rows))
        X, y, weights = self.examples
        training = Examples(X[: self.n_rows], y[: self.n_rows], weights[: self.n_rows])
        network = self._start(recipe, 0)[0]
        batch_rows = size or max(1, self.n_rows // (n_batches or 1))
        return stable_rate(network, self.loss, training, batch_rows, self.alpha)

    def _grid(self) -> tuple[int, int]:
        if self.previous:
            return len(self.previous.networks) // self.previous.n_folds, self.previous.n_folds
        n_recipes, n_folds = len(self.method.recipes), 1
        if self.method.solver == TUNED and self.method.early_stopping:
            n_folds = self.method.effort.folds(self.n_rows)
        stated = getattr(self.settings, "n_members", "auto")
        if isinstance(stated, str) or stated is None:
            return n_recipes, n_folds
        n_teams = max(n for n in range(1, n_recipes + 1) if stated % n == 0)
        return n_teams, int(stated) // n_teams

    def _folds(
        self, n_folds: int, data: Dataset, validation: Dataset | None
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each fold's training rows and validation rows."""
        if validation is None and self.method.early_stopping:
            share = self.settings.given("validation_fraction", recipes.validation_share(len(data)))
            random = np.random.default_rng([self.seed, 1])
            if held_out := random_folds(data.families(), n_folds, share, random):
                digest = hashlib.sha256(
                    data.fingerprints().tobytes() + held_out[0].tobytes()
                ).hexdigest()
                # Held out now is not held out at all, if the networks met those rows before.
                if self.previous is None or self.previous.held_out_from == digest:
                    self.held_out_from = digest
                return [(other_rows(len(data), rows), rows) for rows in held_out]
        stated = _NO_ROWS if validation is None else len(data) + np.arange(len(validation))
        return [(np.arange(len(data)), stated)] * n_folds

    def _start(self, recipe: Recipe, member: int) -> tuple[Network, Memory]:
        if self.previous:
            network, memory = (
                self.previous.networks[member].copy(),
                deepcopy(self.previous.memories[member]),
            )
        else:
            memory = Memory(self.seed + member)
            network = new_network(self.method, recipe, self.encoder, self.examples, memory.seed)
        network.alpha = self.alpha
        return network, memory

    def _batches(self, recipe: Recipe, n_rows: int) -> tuple[int | None, int | None]:
        """The batch size or the number of batches."""
        solver, settings = self.method.solver, self.settings
        if solver in ("sgd", "bgd", "lbfgs"):
            return (1, None) if solver == "sgd" else (None, 1)
        if settings.stated("n_batches"):
            return None, settings.n_batches
        if solver == TUNED and not settings.stated("batch_size"):
            return None, recipes.batches_per_epoch(recipe, n_rows)
        return settings.given("batch_size", 32 if n_rows < 10_000 else 128), None

    def _steps(self, recipe: Recipe, network: Network, n_rows: int, rate: float | None) -> Steps:
        method, settings = self.method, self.settings
        steps = Steps(
            rate
            or recipes.peak_rate(recipe, n_rows)
            * (1 if method.anneals else recipes.CONSTANT_RATE_SHARE),
            method.solver in ("adam", TUNED),
            *self._batches(recipe, n_rows),
            shuffle=bool(settings.shuffle),
            alpha=self.alpha,
            train_biases=bool(settings.fit_intercept),
            lookup_rates=tuple(
                recipe.table_rate * np.sqrt(24 / lookup.slots)
                if lookup.ordered
                else recipes.LABEL_TABLE_RATE
                for lookup in (network.embedding.lookups if network.embedding else ())
            ),
        )
        if method.solver != TUNED:
            return steps
        return replace(
            steps,
            second_decay=recipes.SECOND_DECAY,
            averaging=recipes.AVERAGING * method.anneals,
            decay=recipe.decay,
            gain_rate=recipe.gain_rate,
            gain_decay=recipe.gain_decay,
        )


def _examples(
    encoder: Encoder,
    target: Target,
    data: Dataset,
    validation: Dataset | None,
    dtype: type | np.dtype,
    n_jobs: int | None,
) -> Examples:
    """The training rows, and after them any validation rows, as the engine takes them."""
    parts = [data] if validation is None else [data, validation]
    X = [encoder.encode(part.table.values, dtype, n_jobs) for part in parts]
    y = [target.scaled(part.y).astype(dtype, copy=False) for part in parts]
    weights = [np.zeros(0, dtype)]
    if any(part.weights is not None for part in parts):
        given = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
        weights = [(values / values.mean()).astype(dtype) for values in given]
    return Examples(
        *(arrays[0] if len(arrays) == 1 else np.concatenate(arrays) for arrays in (X, y, weights))
    )


def _seed_of(random_state: object) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    try:
        return int(np.random.default_rng(random_state).integers(2**62))  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise NeurofitError(
            "random_state must be a whole number from 0, a generator or None, not "
            f"{random_state!r}."
        ) from error

"""Setting a fit's trainers to work: their steps and their starting points."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from neurofit.arguments import generator
from neurofit.engine.nn.limits import check_blend
from neurofit.engine.nn.network import Network
from neurofit.engine.nn.passes import Examples
from neurofit.engine.parallel.partitions import OnProgress
from neurofit.engine.training.learning_rate import stable_rate
from neurofit.engine.training.trainer import OptimizerConfig, OptimizerState, Trainer

from . import presets
from .folds import assign_rows
from .initialization import new_network
from .plan import TUNED
from .presets import MemberConfig
from .problem import Problem


class Ensemble:
    """A grid of trainers: a team for each recipe, with a member for each fold of the rows."""

    def __init__(self, problem: Problem, on_progress: OnProgress) -> None:
        """`on_progress` follows the mixing of a table in parts."""
        method, encoder, previous = problem.method, problem.encoder, problem.previous
        self.problem, self.method, self.previous = problem, method, previous
        self.settings, self.n_rows = method.settings, problem.data.n_rows
        self.loss = problem.target.loss(method.settings)
        self.seed = previous.memories[0].seed if previous else _seed_of(self.settings.random_state)
        self.n_teams, n_folds = self._grid()
        if not previous:
            ends = encoder.n_features, len(problem.target.names)
            check_blend(
                [(ends[0], *self._recipe(team).hidden, ends[1]) for team in range(self.n_teams)]
                * n_folds
            )
        dtype = previous.dtype if previous else np.float32 if method.may_round else np.float64
        folds = assign_rows(problem, n_folds, self.seed, dtype, on_progress)
        self.folds, self.held_out_from = folds.splits, folds.held_out_from
        self.examples = self.folds[0].data
        is_wide = method.is_neuron and encoder.n_features >= self.n_rows and not method.one_pass
        self.alpha = float(
            self.settings.given("alpha", 0.1 * (is_wide and not self.settings.stated("solver")))
        )

    def trainers(self, rate: float | None) -> list[list[Trainer]]:
        """Fresh trainers, stepping at `rate` if it is given and else at their recipe's own."""
        teams: list[list[Trainer]] = []
        for team in range(self.n_teams):
            recipe = self._recipe(team)
            teams.append([])
            for fold, split in enumerate(self.folds):
                network, memory = self._start(recipe, team * len(self.folds) + fold)
                steps = self._steps(recipe, network, split.n_rows, rate)
                is_alone = self.n_teams == len(self.folds) == 1 and not split.blocks
                teams[-1].append(Trainer(network, memory, steps, self.loss, split, is_alone))
        return teams

    def default_rate(self) -> float:
        """The rate for a solver that was stated without one."""
        recipe, n_at_hand = self.method.recipes[0], len(self.problem.data)
        if self.method.solver in ("adam", TUNED, "lbfgs"):
            # Adam moves a weight by about the rate at each step, whatever the target's scale.
            spread = self.examples.y[:n_at_hand].std() if self.method.is_neuron else 1
            return float(f"{recipe.rate * (spread or 1):.2g}")
        size, n_batches = self._batches(recipe, self.folds[0].n_rows)
        training = Examples(*(part[:n_at_hand] for part in self.examples))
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

    def _recipe(self, team: int) -> MemberConfig:
        return self.method.recipes[team % len(self.method.recipes)]

    def _start(self, recipe: MemberConfig, member: int) -> tuple[Network, OptimizerState]:
        if self.previous:
            network = self.previous.networks[member].copy()
            memory = deepcopy(self.previous.memories[member])
        else:
            memory = OptimizerState(self.seed + member)
            network = new_network(
                self.method, recipe, self.problem.encoder, self.examples, memory.seed
            )
        network.alpha = self.alpha
        return network, memory

    def _batches(self, recipe: MemberConfig, n_rows: int) -> tuple[int | None, int | None]:
        """The batch size or the number of batches."""
        solver, settings = self.method.solver, self.settings
        if solver in ("sgd", "bgd", "lbfgs"):
            return (1, None) if solver == "sgd" else (None, 1)
        if settings.stated("n_batches"):
            return None, settings.n_batches
        if solver == TUNED and not settings.stated("batch_size"):
            return None, presets.batches_per_epoch(recipe, n_rows)
        return settings.given("batch_size", 32 if n_rows < 10_000 else 128), None

    def _steps(
        self, recipe: MemberConfig, network: Network, n_rows: int, rate: float | None
    ) -> OptimizerConfig:
        method, settings = self.method, self.settings
        share = 1 if method.anneals else presets.CONSTANT_RATE_SHARE
        steps = OptimizerConfig(
            rate or presets.peak_rate(recipe, n_rows) * share,
            method.solver in ("adam", TUNED),
            *self._batches(recipe, n_rows),
            shuffle=bool(settings.shuffle),
            alpha=self.alpha,
            train_biases=bool(settings.fit_intercept),
            lookup_rates=tuple(
                recipe.table_rate * np.sqrt(24 / lookup.slots)
                if lookup.ordered
                else presets.LABEL_TABLE_RATE
                for lookup in (network.embedding.lookups if network.embedding else ())
            ),
        )
        if method.solver != TUNED:
            return steps
        return replace(
            steps,
            second_decay=presets.SECOND_DECAY,
            averaging=presets.AVERAGING * method.anneals,
            decay=recipe.decay,
            gain_rate=recipe.gain_rate,
            gain_decay=recipe.gain_decay,
        )


def _seed_of(random_state: object) -> int:
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return int(generator(random_state).integers(2**62))

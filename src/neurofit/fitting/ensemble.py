"""The ensemble in training: a team for each config, with a member for each fold of the rows."""

from copy import deepcopy
from dataclasses import replace

import numpy as np

from neurofit.engine.nn.examples import Examples
from neurofit.engine.nn.limits import check_ensemble_size
from neurofit.engine.nn.network import Network
from neurofit.engine.rules.growth import MOST_INPUTS
from neurofit.engine.training.callbacks import Callbacks
from neurofit.engine.training.learning_rate import stable_rate
from neurofit.engine.training.member_view import MemberView
from neurofit.engine.training.trainer import OptimizerConfig, OptimizerState, Trainer
from neurofit.model.member import MemberConfig

from . import presets
from .descent_plan import DescentPlan
from .examples import fold_splits
from .initialization import new_network
from .plan import FitPlan
from .rules import grow_rules
from .solvers import TUNED

_KNOTS_AT_FULL_RATE = 24  # an embedding with more knots learns each of them more slowly


class Ensemble:
    def __init__(self, plan: FitPlan, descent: DescentPlan, callbacks: Callbacks) -> None:
        """Splits the rows into folds and grows any rules, reporting progress on both."""
        self.plan = plan
        self.descent = descent
        self.alpha = plan.alpha or 0.0
        if not plan.previous:
            n_inputs = plan.encoder.n_features
            n_outputs = len(plan.target.names)
            sizes = [(n_inputs, *config.hidden, n_outputs) for config in descent.configs]
            check_ensemble_size(sizes * descent.n_folds)
        self.splits = fold_splits(plan, descent, callbacks.between(0, 0.5).on_progress)
        self.examples = self.splits[0].data
        self.rules = None
        if descent.most_trees and 2 * plan.encoder.n_features <= MOST_INPUTS:
            self.rules = grow_rules(
                self.splits,
                plan.encoder,
                plan.directions,
                plan.objective,
                descent.most_trees,
                descent.seed,
                callbacks.between(0.5, 1),
            )

    def trainers(self, rate: float | None) -> list[list[Trainer]]:
        """Fresh teams, stepping at `rate` if it is given and else at their config's own."""
        is_alone = len(self.descent.configs) == len(self.splits) == 1 and not self.splits[0].blocks
        teams: list[list[Trainer]] = []
        for team, config in enumerate(self.descent.configs):
            teams.append([])
            for fold, split in enumerate(self.splits):
                (network, optimizer), view = self._start(team, fold), self._view(team, fold)
                steps = self._optimizer_config(config, network, split.n_rows, rate)
                if self.plan.directions.any():
                    (directions,) = view.inputs(self.plan.directions[np.newaxis]).tolist()
                    steps = replace(steps, directions=tuple(directions))
                teams[-1].append(
                    Trainer(network, optimizer, steps, self.plan.loss, split, view, is_alone)
                )
        return teams

    def default_rate(self) -> float:
        """The rate for a solver that was stated without one."""
        plan, descent = self.plan, self.descent
        training = Examples(*(array[: len(plan.data)] for array in self.examples))
        if plan.solver in ("adam", TUNED, "lbfgs"):
            # Adam moves a weight by about the rate at each step, whatever the target's scale.
            spread = np.nanstd(training.y) if plan.kind == "neuron" else 1
            return float(f"{descent.configs[0].rate * (spread or 1):.2g}")
        batch_rows = descent.batch_size or max(1, plan.data.n_rows // (descent.n_batches or 1))
        network = self._start(0, 0)[0]
        own = self._view(0, 0).examples(training)
        rate = stable_rate(network, plan.objective, own, batch_rows, self.alpha)
        if plan.one_pass and plan.previous and plan.previous.solver == "exact":
            # The weights are the best for all the earlier rows, which a batch must not outweigh.
            rate *= min(1, min(batch_rows, plan.data.n_rows) / plan.previous.n_rows)
        return rate

    def _view(self, team: int, fold: int) -> MemberView:
        plan, config = self.plan, self.descent.configs[team]
        if plan.previous:
            return plan.previous.members[team * self.descent.n_folds + fold].view
        if config.is_focused and self.rules:
            return MemberView(self.rules.useful_features[fold])
        return MemberView(None, plan.logs if config.target_transform else None)

    def _start(self, team: int, fold: int) -> tuple[Network, OptimizerState]:
        plan, number = self.plan, team * self.descent.n_folds + fold
        if plan.previous:
            network = plan.previous.members[number].network.copy()
            optimizer = deepcopy(plan.previous.state.optimizers[number])
        else:
            optimizer = OptimizerState(self.descent.seed + number)
            config = self.descent.configs[team]
            view = self._view(team, fold)
            network = new_network(
                plan, config, view, self.examples, self.descent.init, optimizer.seed
            )
        network.alpha = self.alpha
        return network, optimizer

    def _optimizer_config(
        self, config: MemberConfig, network: Network, n_rows: int, rate: float | None
    ) -> OptimizerConfig:
        plan, descent, anneals = self.plan, self.descent, self.descent.schedule.anneals
        own_rate = presets.peak_rate(config, n_rows) * (
            1 if anneals else presets.CONSTANT_RATE_SHARE
        )
        plain = OptimizerConfig(
            rate=rate or own_rate,
            use_adam=plan.solver in ("adam", TUNED),
            batch_size=descent.batch_size,
            n_batches=descent.n_batches or presets.batches_per_epoch(config, n_rows),
            shuffle=descent.shuffle,
            alpha=self.alpha,
            train_biases=plan.has_intercept,
            lookup_rates=tuple(
                config.table_rate * np.sqrt(_KNOTS_AT_FULL_RATE / lookup.slots)
                if lookup.ordered
                else presets.LABEL_TABLE_RATE
                for lookup in (network.embedding.lookups if network.embedding else ())
            ),
        )
        if plan.solver != TUNED:
            return plain
        return replace(
            plain,
            second_decay=presets.SECOND_DECAY,
            averaging=presets.AVERAGING if anneals else 0.0,
            decay=config.decay,
            gain_rate=config.gain_rate,
            gain_decay=config.gain_decay,
        )

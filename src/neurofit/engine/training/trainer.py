"""One network in training: its optimizer's state, its rows, and its calls into the kernels."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from neurofit.engine.jit.simd import aligned_zeros, padded
from neurofit.engine.nn.examples import Examples, summed_loss
from neurofit.engine.nn.layout import Net, Workspace, new_workspace
from neurofit.engine.nn.monotone import weight_bounds
from neurofit.engine.nn.network import Network, outputs_for
from neurofit.engine.nn.objective import Loss
from neurofit.engine.nn.optimizers import BIASES, GAINS, TABLES, WEIGHTS, parameter_groups, penalty
from neurofit.engine.parallel.threads import in_parallel, spans

from .blocks import Blocks
from .epochs import STATE, Training, run_epochs
from .member_view import MemberView
from .row_steps import run_rows

ROWS_PER_TASK, _PRODUCTS_PER_TASK = 16_384, 50_000_000
_FLOPS_PER_SHARD = 2e5  # below this, waiting for each other costs threads more than they gain
_ROWS_PER_SHARD = 16
_MOST_SHARDS, _ROWS_FOR_MOST_SHARDS = 8, 2048

type Snapshot = dict[str, np.ndarray]


@dataclass(frozen=True)
class OptimizerConfig:
    """How a network is stepped. `n_batches` counts only if there is no `batch_size`."""

    rate: float
    use_adam: bool = False
    batch_size: int | None = None
    n_batches: int | None = None
    shuffle: bool = True
    alpha: float = 0.0
    train_biases: bool = True
    second_decay: float = 0.999
    decay: float = 0.0
    gain_rate: float = 1.0
    gain_decay: float = 0.0
    lookup_rates: tuple[float, ...] | float = 1.0
    averaging: float = 0.0  # the share of the steps so far that the kept weights average over
    directions: tuple[int, ...] = ()  # by input column: 1 if outputs must rise with it, -1 if fall


@dataclass
class OptimizerState:
    """All that continued training needs, beside the weights."""

    seed: int
    epoch: int = 0
    step: int = 0
    moments: np.ndarray = field(default_factory=lambda: np.zeros((2, 0)))


@dataclass(frozen=True)
class TrainValidationSplit:
    """The rows that a trainer trains on, and those that it is validated on.

    With `blocks`, it trains on all their rows outside its `fold`, and `rows` are a sample of those.
    """

    data: Examples
    rows: np.ndarray
    validation_rows: np.ndarray
    blocks: Blocks | None = None
    fold: int = 0

    @property
    def n_rows(self) -> int:
        return self.blocks.n_rows if self.blocks else len(self.rows)


class Trainer:
    """Trains `network` in place."""

    def __init__(
        self,
        network: Network,
        optimizer: OptimizerState,
        config: OptimizerConfig,
        loss: Loss,
        split: TrainValidationSplit,
        view: MemberView,
        may_shard: bool = False,
    ) -> None:
        self.network, self.optimizer, self.config = network, optimizer, config
        self.loss, self.split, self.n_rows = loss, split, split.n_rows
        self.view, self.data = view, view.examples(split.data)
        self.validation_rows = split.validation_rows
        self.rows = rows = split.rows
        net = network.net
        size, dtype = len(net.parameters), net.parameters.dtype

        def vectors(count: int, length: int = size) -> np.ndarray:
            return aligned_zeros(count * length, dtype).reshape(count, length)

        state = _initial_state(config, optimizer, self.n_rows)
        self.state = state[0]
        batch_rows = int(self.state["batch_size"] + (self.state["long_batches"] > 0))
        self.n_shards = _shard_count(size, batch_rows) if may_shard else 1
        self._by_rows = batch_rows == 1 and len(net.layers) == 1 and not config.use_adam
        bounds = weight_bounds(network, config.directions)
        if bounds.size:
            np.clip(net.parameters, *bounds, out=net.parameters)
        self._by_rows &= network.embedding is None and dtype == np.float64 and not bounds.size
        self._workspaces: list[Workspace] = []
        self.is_retired = False  # once further epochs would be wasted

        moments = vectors(2, size if config.use_adam else 0)
        if optimizer.moments.shape == moments.shape:
            moments[:] = optimizer.moments
        else:
            self.state["step"] = 0
        optimizer.moments = moments
        # With averaging, the network shows the average, and the optimizer steps a copy.
        self._stepped = network.copy().net if config.averaging else net
        groups = parameter_groups(net, config.alpha)
        groups["rate"][BIASES], groups["rate"][GAINS] = config.train_biases, config.gain_rate
        groups["rate"][TABLES], groups["decay"][GAINS] = config.lookup_rates, config.gain_decay
        groups["decay"][WEIGHTS] = groups["decay"][TABLES] = config.decay
        self.training = Training(
            state,
            groups,
            rows,
            rows,
            vectors(self.n_shards),
            np.zeros(self.n_shards),
            moments,
            net.parameters if config.averaging else net.parameters[:0],
            bounds,
            np.zeros(1, np.int64),
            np.zeros(2, np.int64),
            np.zeros(1, np.int64),
        )

    @property
    def is_full_batch(self) -> bool:
        return bool(self.state["n_batches"] == 1)

    @property
    def epoch(self) -> int:
        return int(self.state["epoch"])

    def anneal_over(self, epochs: int, done: int) -> None:
        """Let the rate rise and then fall to zero over `epochs`, of which some are `done`."""
        self.state["cycle_steps"] = epochs * self.state["n_batches"]
        self.state["cycle_step"] = done * self.state["n_batches"]

    def snapshot(self) -> Snapshot:
        """A copy of all that training changes."""
        counts = np.array([self.state["epoch"], self.state["step"]], float)
        return {"counts": counts} | {name: part.copy() for name, part in self._vectors.items()}

    def restore(self, snapshot: Snapshot) -> None:
        self.state["epoch"], self.state["step"] = snapshot["counts"].round()
        for name, vector in self._vectors.items():
            vector[:] = snapshot[name]

    @property
    def _vectors(self) -> Snapshot:
        training = self.training
        return {
            "stepped": self._stepped.parameters,
            "average": training.average,
            "moments": training.moments,
        }

    def jobs(self, costs: np.ndarray, n_threads: int) -> list[Callable[[], None]]:
        """Calls that, run at the same time, train for an epoch per entry of `costs`."""
        net, n_threads = self._stepped, min(n_threads, self.n_shards)
        while self.n_shards % n_threads:
            n_threads -= 1
        training = self.training
        training.alone[:] = training.arrivals[:] = 0
        if self.state["shuffle"]:  # allocated for each call, so idle trainers use no memory for it
            training = training._replace(order=np.empty_like(self.rows))
        shared = self.loss, self.data, training
        if self._by_rows:
            return [partial(run_rows, net, *shared, costs)]
        while len(self._workspaces) < n_threads:
            self._workspaces.append(new_workspace(net))
        parts = _divide(net, self.training.groups, n_threads)
        return [
            partial(run_epochs, net, self._workspaces[i], *shared, groups, i, n_threads, costs)
            for i, groups in enumerate(parts)
        ]

    @cached_property
    def last_results(self) -> tuple[float, np.ndarray]:
        """The cost and the validation outputs that are reported for it once it is retired."""
        return self.cost(), self.validation_outputs()

    def go_on_alone(self) -> None:
        """On one thread, from the next step to the end of its present jobs."""
        self.training.alone[0] = 1

    def halt(self) -> None:
        self.training.stop[0] = 1

    def store_counts(self) -> None:
        """Bring the optimizer's state up to date, for continued training."""
        self.optimizer.epoch, self.optimizer.step = self.epoch, int(self.state["step"])

    def validation_outputs(self) -> np.ndarray:
        work = self._workspaces[0] if self._workspaces else None
        outputs = outputs_for(self.network, self.data.X, self.validation_rows, work)
        return self.view.shared_outputs(outputs)

    def cost(self, n_jobs: int | None = 1) -> float:
        """The exact cost on the training rows, or on the sample of them."""
        network = self.network
        is_constant = not self.network.weights[-1].any()

        def summed(span: slice) -> float:
            rows = self.rows[span]
            work = new_workspace(network.net)
            outputs = outputs_for(network, self.data.X, rows[:1] if is_constant else rows, work)
            outputs = outputs.repeat(len(rows), axis=0) if is_constant else outputs
            return summed_loss(self.loss, self.data, rows, outputs)

        size = int(np.clip(_PRODUCTS_PER_TASK // len(network.net.parameters), 256, ROWS_PER_TASK))
        loss = sum(in_parallel(summed, spans(len(self.rows), size), n_jobs))
        return loss / len(self.rows) + penalty(network.net.parameters, self.training.groups)


def _initial_state(config: OptimizerConfig, optimizer: OptimizerState, n_rows: int) -> np.ndarray:
    state = np.zeros(1, STATE)
    if config.batch_size:
        state["batch_size"] = min(config.batch_size, n_rows)
        state["n_batches"] = -(-n_rows // config.batch_size)
    else:
        state["n_batches"] = n_batches = min(config.n_batches or 1, n_rows)
        state["batch_size"], state["long_batches"] = divmod(n_rows, n_batches)
    state["shuffle"] = config.shuffle and state["n_batches"][0] > 1
    state["ceiling"] = np.inf
    for name in ("rate", "use_adam", "second_decay", "averaging"):
        state[name] = getattr(config, name)
    for name in ("seed", "epoch", "step"):
        state[name] = getattr(optimizer, name)
    return state


def _shard_count(n_parameters: int, batch_rows: int) -> int:
    """Into how many shards a batch is cut. This changes the rounding, so it must not
    depend on the number of cores."""
    affordable = min(6 * n_parameters * batch_rows / _FLOPS_PER_SHARD, batch_rows / _ROWS_PER_SHARD)
    if affordable < 2:
        return 1
    return 2 if batch_rows < _ROWS_FOR_MOST_SHARDS or affordable < _MOST_SHARDS else _MOST_SHARDS


def _divide(net: Net, groups: np.ndarray, n_parts: int) -> list[np.ndarray]:
    """Cut the parameter groups into stretches of equal length, one for each thread."""
    if n_parts == 1:
        return [groups]
    length = padded(-(-len(net.parameters) // n_parts), net.parameters.dtype)
    parts = [groups.copy() for _ in range(n_parts)]
    for number, part in enumerate(parts):
        for edge in ("start", "stop"):
            part[edge] = part[edge].clip(number * length, (number + 1) * length)
    return parts

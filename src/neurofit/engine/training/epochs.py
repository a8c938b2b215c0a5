"""The inner loop: batch after batch, for whole epochs, without a return to Python."""

from typing import Any, NamedTuple

import numpy as np

from neurofit.engine.jit.barrier import barrier_wait, read_atomically
from neurofit.engine.jit.compile import inline, kernel, routine
from neurofit.engine.nn.examples import Examples
from neurofit.engine.nn.layout import Net, Workspace, record_type
from neurofit.engine.nn.monotone import clip
from neurofit.engine.nn.objective import Loss
from neurofit.engine.nn.optimizers import adam, descend, penalty, update_average
from neurofit.engine.nn.passes import loss_and_gradient

# The first `long_batches` batches have one row more than `batch_size`. The rate rises and then
# falls to zero over `cycle_steps`, or is constant if that is 0.
STATE = record_type(
    "use_adam batch_size long_batches n_batches shuffle seed cycle_steps cycle_step epoch step",
    "rate second_decay averaging ceiling",
)
_WARM_UP = 0.05
_STEPS_PER_AVERAGE = 4


class Training(NamedTuple):
    """What the threads that train one network share."""

    state: np.ndarray  # one STATE record
    groups: np.ndarray
    rows: np.ndarray
    order: np.ndarray  # the rows in this epoch's order
    gradients: np.ndarray  # one row for each shard of a batch
    shard_losses: np.ndarray
    moments: np.ndarray
    average: np.ndarray  # empty unless the weights are averaged
    bounds: np.ndarray  # the parameters' lowest and highest values; empty if they are free
    arrivals: np.ndarray
    # Python sets the first to ask thread 0 to go on alone, and that sets the second as it does.
    alone: np.ndarray
    stop: np.ndarray  # set from Python, to end the run within a step


@kernel
def run_epochs(
    net: Net,
    work: Workspace,
    loss: Loss,
    data: Examples,
    training: Training,
    own_groups: np.ndarray,
    thread: int,
    n_threads: int,
    costs: np.ndarray,
) -> None:
    """Train for an epoch per entry of `costs`, and fill each with the epoch's running mean.

    Each of `n_threads` threads takes some shards of every batch, and updates its `own_groups`.
    """
    state, order = training.state[0], training.order
    n_shards, n_steps = len(training.gradients), state.step
    for epoch in range(len(costs)):
        if thread == 0:
            begin_epoch(training)
            costs[epoch] = penalty(net.parameters, training.groups)
        if not barrier_wait(training.arrivals, n_threads, training.stop):
            return
        summed = 0.0
        for batch in range(state.n_batches):
            rows = order[_batch_start(state, batch) : _batch_start(state, batch + 1)]
            for shard in range(thread, n_shards, n_threads):
                part = rows[shard * len(rows) // n_shards : (shard + 1) * len(rows) // n_shards]
                training.shard_losses[shard] = loss_and_gradient(
                    net, work, loss, data, part, 1 / len(rows), training.gradients[shard]
                )
            rate = _rate_now(state, n_steps - state.step)
            if thread == 0:
                training.alone[1] = read_atomically(training.alone, 0)
            if not barrier_wait(training.arrivals, n_threads, training.stop):
                return

            n_steps += 1
            if state.use_adam:
                moments, decay = training.moments, state.second_decay
                adam(net.parameters, training.gradients, moments, own_groups, rate, decay, n_steps)
            else:
                descend(net.parameters, training.gradients, own_groups, rate)
            if training.bounds.size:
                clip(net.parameters, training.bounds, own_groups)
            for shard in range(n_shards):
                summed += training.shard_losses[shard]
            is_last_together = training.alone[1]
            barrier_wait(training.arrivals, n_threads, training.stop)
            if is_last_together and thread > 0:
                return
            if is_last_together:
                n_threads, own_groups = 1, training.groups
            if (
                thread == 0
                and state.averaging
                and (state.n_batches - batch) % _STEPS_PER_AVERAGE == 1
            ):
                span = state.averaging * (state.cycle_step + batch) / _STEPS_PER_AVERAGE
                update_average(training.average, net.parameters, 1 / (1 + span))
        if thread == 0:
            end_epoch(state)
            costs[epoch] += summed / len(order)
        if not summed / len(order) < state.ceiling:
            return


@inline
def _batch_start(state: Any, batch: int) -> int:
    return batch * state.batch_size + min(batch, state.long_batches)


@inline
def _rate_now(state: Any, steps_into_epoch: int) -> float:
    if not state.cycle_steps:
        return state.rate
    done = (state.cycle_step + steps_into_epoch + 0.5) / state.cycle_steps
    return state.rate * max(0.0, min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)))


@routine
def begin_epoch(training: Training) -> None:
    """Put the rows in an order that depends on the seed and the epoch's number alone."""
    state, rows, order = training.state[0], training.rows, training.order
    if state.shuffle:
        stream = mix(mix(np.uint64(state.seed)) + np.uint64(state.epoch))
        for i in range(len(rows)):  # drawn first, since this loop can run on vectors
            bits = mix(stream + np.uint64(i)) >> np.uint64(32)
            order[i] = (bits * np.uint64(i + 1)) >> np.uint64(32)
        for i in range(len(rows)):  # the inside-out Fisher–Yates shuffle
            j = np.uint64(order[i])
            order[i] = order[j]
            order[j] = rows[i]


@inline
def end_epoch(state: Any) -> None:
    state.epoch += 1
    state.step += state.n_batches
    state.cycle_step += state.n_batches


@inline
def mix(counter: Any) -> Any:
    """SplitMix64: a counter in, 64 random bits out."""
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))

"""Plain networks: the same layers, epochs and batches as the peers."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from itertools import pairwise

import numpy as np

from neurofit import NetworkRegressor
from neurofit.engine.jit.compile import kernel
from neurofit.engine.jit.matmul import multiply
from neurofit.engine.jit.simd import aligned_zeros
from neurofit.engine.parallel.threads import thread_count

from . import mlp_peers
from .timing import mse, race, row, simulated

# inputs, hidden layers, batch, rows, epochs, and the target against MLPRegressor
SHAPES = [
    (1, (3,), 32, 6400, 50, 20),
    (8, (100,), 200, 20_000, 50, 20),
    (8, (64, 64), 32, 12_800, 20, 20),
    (20, (128, 128), 256, 25_600, 20, 7),
    (50, (256, 256, 256), 256, 12_800, 15, 7),
]
ODD_SHAPES = [(1000, (37,), 100, 5000, 10, None), (13, (150, 70, 9), 50, 10_000, 10, None)]
PEERS = {
    "JAX": mlp_peers.jax_scan,
    "PyTorch": mlp_peers.pytorch,
    "MLPRegressor": mlp_peers.scikit_learn,
}
if find_spec("torch") is None:
    del PEERS["PyTorch"]


def plain_network(X, y, hidden, batch, epochs, activation="relu"):
    model = NetworkRegressor(
        hidden_layer_sizes=hidden,
        activation=activation,
        solver="adam",
        batch_size=batch,
        max_iter=epochs,
    )
    return model.fit(X, y).predict


@kernel
def _multiply_often(out, a, b, times):
    for _ in range(times):
        multiply(out, out, a, b)


def peak_flops() -> float:
    """Our matrix product on every core at once, with operands that stay in the nearest cache."""

    def burn(_):
        out, a, b = (
            aligned_zeros(r * c, np.float32).reshape(r, c)
            for r, c in ((16, 64), (16, 96), (96, 64))
        )
        _multiply_often(out, a, b, 100_000)

    cores = thread_count(None)
    with ThreadPoolExecutor(cores) as pool:
        lap = race({"peak": lambda: list(pool.map(burn, range(cores)))})["peak"]
    return cores * 100_000 * 2 * 16 * 96 * 64 / lap.seconds


def run() -> None:
    peak = peak_flops()
    for n_inputs, hidden, batch, n_rows, epochs, target in SHAPES + ODD_SHAPES:
        X, y = (part.astype(np.float32) for part in simulated(n_rows, n_inputs))
        trainers = {"neurofit": plain_network, **PEERS}
        laps = race(
            {name: partial(train, X, y, hidden, batch, epochs) for name, train in trainers.items()},
            3,
        )
        errors = {name: mse(y, lap.result(X)) for name, lap in laps.items()}
        is_good = errors["neurofit"] <= 1.15 * max(errors[name] for name in PEERS)
        work = f"MLP {n_inputs}, {hidden}, batch {batch}"
        sizes = [n_inputs, *hidden, 1]
        products = 3 * sum(a * b for a, b in pairwise(sizes)) - sizes[0] * sizes[1]
        share = 2 * products * n_rows * epochs / laps["neurofit"].seconds / peak
        note = f" ({share:.0%} of the {peak / 1e9:.0f} GFLOP/s peak)" * (target == 7)
        row(
            work + note,
            laps,
            [one for one in PEERS if one != "MLPRegressor"],
            target and 2,
            is_good,
        )
        row(work, laps, ["MLPRegressor"], target, is_good)

    X, y = simulated(12_800, 8)
    for activation in ("tanh", "sigmoid"):
        kinds = {"neurofit": activation, "our ReLU network": "relu"}
        laps = race(
            {
                name: partial(plain_network, X, y, (64, 64), 32, 20, kind)
                for name, kind in kinds.items()
            }
        )
        ours, relu = (mse(y, lap.result(X)) for lap in laps.values())
        row(f"MLP 8, (64, 64), {activation}", laps, ["our ReLU network"], 0.8, ours < 1.5 * relu)

    random_shapes()


def random_shapes() -> None:
    """Twenty, each with about the same number of multiplications."""
    random, ratios = np.random.default_rng(19), []

    def drawn(low: int, high: int) -> int:
        return round(np.exp(random.uniform(np.log(low), np.log(high))))

    for _ in range(20):
        n_inputs, batch = drawn(5, 1000), drawn(16, 512)
        hidden = tuple(drawn(8, 200) for _ in range(random.integers(1, 4)))
        n_weights = sum(a * b for a, b in pairwise([n_inputs, *hidden, 1]))
        epochs = int(np.clip(3e9 / n_weights / 10_000, 5, 50))
        X, y = (part.astype(np.float32) for part in simulated(10_000, n_inputs))
        trainers = {"neurofit": plain_network, "JAX": mlp_peers.jax_scan}
        laps = race(
            {name: partial(train, X, y, hidden, batch, epochs) for name, train in trainers.items()},
            3,
        )
        ours, theirs = (mse(y, lap.result(X)) for lap in laps.values())
        ratios.append(laps["JAX"].seconds / laps["neurofit"].seconds)
        row(
            f"MLP {n_inputs}, {hidden}, batch {batch}",
            laps,
            ["JAX"],
            1.5,
            ours < 1.15 * theirs + 0.01,
        )
    mean = np.exp(np.log(ratios).mean())
    print(f"| those twenty | | JAX | | {mean:.2f}× | 2.5×{' **missed**' * int(mean < 2.5)} | |")

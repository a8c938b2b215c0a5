"""Timing contestants side by side, and printing the result as a Markdown table."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SHARED = Path(__file__).parents[2] / "shared"
HEADING = (
    "| Work | neurofit | Peer | Peer's time | Ratio | Target | Same quality |\n"
    + "| --- " * 7
    + "|"
)


@dataclass(frozen=True)
class Lap:
    seconds: float
    result: Any


def race(
    contestants: dict[str, Callable[[], Any]], rounds: int = 5, calls: int = 1
) -> dict[str, Lap]:
    """Median times, after a warm-up, with the contestants taking turns."""
    results = {name: run() for name, run in contestants.items()}
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, run in contestants.items():
            time.sleep(0.15)  # the last contestant's threads spin for a while
            start = time.perf_counter()
            for _ in range(calls):
                run()
            times[name].append((time.perf_counter() - start) / calls)
    return {name: Lap(statistics.median(times[name]), results[name]) for name in contestants}


def duration(seconds: float) -> str:
    unit, name = next(((u, n) for u, n in ((1, "s"), (1e-3, "ms")) if seconds >= u), (1e-6, "µs"))
    return f"{float(f'{seconds / unit:.3g}'):,g} {name}"


def row(
    work: str, laps: dict[str, Lap], peers: list[str], target: float | None, is_good: bool
) -> None:
    """One line, against the fastest of the peers."""
    peer = min(peers, key=lambda name: laps[name].seconds)
    ours, theirs = laps["neurofit"].seconds, laps[peer].seconds
    goal = "" if target is None else f"{target:g}×" + " **missed**" * (theirs / ours < target)
    cells = [
        work,
        duration(ours),
        peer,
        duration(theirs),
        f"{theirs / ours:.2f}×",
        goal,
        "yes" if is_good else "**no**",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def simulated(n_rows: int, n_columns: int, bend: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Standardised inputs, and a noisy target that is a plane with a bend in it."""
    random = np.random.default_rng(n_columns)
    X = random.standard_normal((n_rows, n_columns))
    plane = X @ random.standard_normal(n_columns) / np.sqrt(n_columns)
    y = plane + bend * np.abs(X[:, 0]) + 0.3 * random.standard_normal(n_rows)
    return X, (y - y.mean()) / y.std()


def mse(truth: np.ndarray, predicted: Any) -> float:
    return float(np.mean((truth - np.ravel(predicted)) ** 2))

"""What a series' past says of a later period.

A forecast is made at an *origin*, for some periods *ahead*. Every figure here is taken from the
columns of the history up to the origin, so no later value can reach it.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

_CYCLES = {"day": 7, "week": 8, "year": 6}  # how many of each season are looked back over
_FADING = 0.85  # the weight of a cycle, beside that of the next later one
_PLAIN_WINDOW, _LONG_SEASON = 6, 24  # in periods
_MOST_GROWTH = 3.0


@dataclass(frozen=True)
class Windows:
    """In periods."""

    seasons: dict[str, float]

    @property
    def level(self) -> int:
        """A whole season, so that its pattern averages out."""
        usual = self.seasons.get("week") or self.seasons.get("day") or self.seasons.get("year")
        return round(usual or _PLAIN_WINDOW)

    @property
    def scale(self) -> int:
        return 8 * self.level if self.level == 7 else max(36, 2 * self.level)

    @property
    def short(self) -> list[int]:
        return [1, round(self.level / 4) if self.level > _LONG_SEASON else 3]

    @property
    def reach(self) -> int:
        """How much of the past is ever read."""
        cycles = [(_CYCLES[name] + 1) * n for name, n in self.seasons.items()]
        return round(max(cycles, default=0)) + 2 * self.scale + 2 * self.level


class Lags(NamedTuple):
    """For each forecast."""

    start: np.ndarray  # a plain forecast, which a model then corrects
    scale: np.ndarray
    rivals: dict[str, np.ndarray]  # other guesses, as distances from the start in units of scale
    level: np.ndarray


class History:
    """Series × periods, with NaN where there is no value."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, is_known = values, ~np.isnan(values)
        self._sums = np.pad(np.cumsum(np.where(is_known, values, 0), axis=1), [(0, 0), (1, 0)])
        self._counts = np.pad(np.cumsum(is_known, axis=1, dtype=np.int32), [(0, 0), (1, 0)])

    def count(self, series: np.ndarray, ends: np.ndarray, length: int) -> np.ndarray:
        return self._over(self._counts, series, ends, length)

    def mean(self, series: np.ndarray, ends: np.ndarray, length: int = 1) -> np.ndarray:
        """Of the `length` periods up to and including each end; NaN if none has a value."""
        counts = self.count(series, ends, length)
        return self._over(self._sums, series, ends, length) / np.where(counts, counts, np.nan)

    def trailing(self, length: int) -> np.ndarray:
        """`mean`, for every series and period."""
        series, ends = np.ogrid[: len(self.values), : self.values.shape[1]]
        return self.mean(series, ends, length)

    def _over(self, totals: np.ndarray, series: np.ndarray, ends: np.ndarray, n: int) -> np.ndarray:
        start, stop = (np.clip(edge + 1, 0, self.values.shape[1]) for edge in (ends - n, ends))
        return totals[series, stop] - totals[series, start]


@dataclass(frozen=True)
class LagMaker:
    history: History
    windows: Windows
    least_scale: float
    is_amount: bool  # whether the values are never negative, so that seasons grow with the level

    def __call__(self, series: np.ndarray, origins: np.ndarray, ahead: np.ndarray) -> Lags:
        windows = self.windows
        mean = partial(self.history.mean, series)
        start = level = mean(origins, windows.level)
        lengths = {
            *windows.short,
            windows.level,
            windows.scale,
            *map(round, windows.seasons.values()),
        }
        guesses = {f"mean of {n}": mean(origins, n) for n in sorted(lengths)}
        guesses["value before the last"] = mean(origins - 1)
        for n in (1, 2):
            guesses[f"level {n} before"] = mean(origins - n * windows.level, windows.level)
        for season in windows.seasons:
            own = self._seasonal(series, origins, ahead, season)
            guesses |= {f"{season}: {name}": values for name, values in own.items()}
            if season != "year" or len(windows.seasons) == 1:
                plain = ["pattern", f"from {windows.short[1]}", f"from {windows.level}"]
                forecast = _mean_of_known(np.array([own[name] for name in plain]))
                start = np.where(np.isnan(forecast), start, forecast)
        scale = self.scale(series, origins)
        rivals = {name: (guess - start) / scale for name, guess in guesses.items()}
        return Lags(start, scale, rivals, level)

    def season_before(
        self, series: np.ndarray, origins: np.ndarray, ahead: np.ndarray, season: str
    ) -> np.ndarray:
        """The value in the same period of the latest season that is known, or else the last."""
        length = self.windows.seasons[season]
        alike = self.history.mean(series, origins + ahead - _whole_cycles(ahead, length, 1)[0])
        return np.where(np.isnan(alike), self.history.mean(series, origins), alike)

    @cached_property
    def _surprises(self) -> History:
        """How far each value was from the level before it."""
        before = self.history.trailing(self.windows.level)[:, :-1]
        return History(
            np.abs(self.history.values - np.pad(before, [(0, 0), (1, 0)], constant_values=np.nan))
        )

    def scale(self, series: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """The usual surprise. Until there are a few to go by, it is near a fifth of the level."""
        window = series, origins, self.windows.scale
        counts = self._surprises.count(*window)
        guess = np.abs(self.history.mean(*window)) / 5
        usual = np.nan_to_num(self._surprises.mean(*window))
        of_guess = np.maximum(1 - counts / 4, 0)
        return np.fmax(of_guess * guess + (1 - of_guess) * usual, self.least_scale)

    def _seasonal(
        self, series: np.ndarray, origins: np.ndarray, ahead: np.ndarray, season: str
    ) -> dict[str, np.ndarray]:
        """Guesses from the same period of earlier seasons."""
        window, length = self.windows.level, self.windows.seasons[season]
        back = _whole_cycles(ahead, length, _CYCLES[season])
        alike, then = origins + ahead - back, origins - back

        def mean(ends: np.ndarray, n: int = 1) -> np.ndarray:
            return self.history.mean(series, np.minimum(ends, origins), n)

        level, values = mean(origins, window), mean(alike)

        def moved(later: np.ndarray, earlier: np.ndarray, their_level: np.ndarray) -> np.ndarray:
            """The usual move between those, at today's size."""
            growth = (abs(level) + self.least_scale) / (abs(their_level) + self.least_scale)
            most = _MOST_GROWTH if self.is_amount else 1
            return _mean_of_known(growth.clip(1 / most, most) * (later - earlier), _FADING)

        around = mean(alike + window // 2, window)
        level_then = mean(then, window)
        guesses = {
            "last": values[0],
            "mean": _mean_of_known(values, _FADING),
            "pattern": level + moved(values, around, around),
        }
        # What followed the like origin in earlier years includes their growth. The growth over a
        # few days or weeks is mostly noise, so it is taken out.
        drift = level + moved(values, level_then, level_then) - guesses["pattern"]
        for n in {*self.windows.short, window}:
            from_origin = mean(origins, n) + moved(values, mean(then, n), level_then)
            guesses[f"from {n}"] = from_origin if season == "year" else from_origin - drift
        if season == "year":
            guesses["as last year"] = level + moved(values[:1], level_then[:1], level_then[:1])
        if length > _LONG_SEASON:
            near = max(3, round(length / 52))
            guesses["before"] = level + moved(mean(alike - 1), around, around)
            guesses["after"] = level + moved(mean(alike + 1), around, around)
            guesses["around"] = level + moved(mean(alike + near // 2, near), level_then, level_then)
        return dict(sorted(guesses.items()))


def _whole_cycles(ahead: np.ndarray, length: float, n_cycles: int) -> np.ndarray:
    """Cycles × forecasts: numbers of periods that lead back to the origin or further."""
    cycles = np.ceil((ahead - 0.49) / length) + np.arange(n_cycles)[:, np.newaxis]
    return np.round(cycles * length).astype(int)


def _mean_of_known(values: np.ndarray, fading: float = 1.0) -> np.ndarray:
    """Along the first axis, where each entry counts `fading` times the one before it."""
    weights = fading ** np.arange(len(values))[:, np.newaxis] * ~np.isnan(values)
    total = weights.sum(axis=0)
    return (weights * np.nan_to_num(values)).sum(axis=0) / np.where(total, total, np.nan)

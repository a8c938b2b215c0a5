"""Simulated tables on which a naive error figure fails.

Each maker takes a random generator, and returns training rows and the fresh rows that a user would
then bring. The target is `y`.
"""

import numpy as np
import pandas as pd


def _split(frame, is_fresh):
    return frame[~is_fresh].reset_index(drop=True), frame[is_fresh].reset_index(drop=True)


def _halves(frame):
    return _split(frame, np.arange(len(frame)) >= len(frame) // 2)


def _numbers(random, n_rows, n_columns):
    return pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")


def joined_items(random):
    items = _numbers(random, 600, 6)
    items["y"] = items.x0 + np.sin(2 * items.x1) + random.normal(size=600)
    return _halves(items.merge(pd.DataFrame({"channel": ["web", "shop", "phone"]}), how="cross"))


def named_patients(random):
    body = random.normal([50, 170, 75], [14, 9, 12], (360, 3)).round()
    frame = pd.DataFrame(body, columns=["age", "height", "weight"])
    frame["patient"], frame["y"] = (
        "P" + frame.index.astype(str),
        frame.age / 5 + random.normal(0, 4, 360),
    )
    frame = frame.loc[frame.index.repeat(20)].assign(dose=random.uniform(0, 5, 7200))
    frame["y"] += frame.dose + random.normal(0, 0.5, 7200)
    return _split(frame, frame.index >= 60)


def patients(random):
    return tuple(frame.drop(columns="patient") for frame in named_patients(random))


def shops_by_year(random, n_years=8):
    shop, year = np.divmod(np.arange(200 * (n_years + 1)), n_years + 1)
    growth = np.cumsum(random.normal(4, 1.5, n_years + 1))
    frame = pd.DataFrame({"shop": [f"S{one}" for one in shop], "year": 2010 + year})
    frame["staff"] = random.uniform(2, 9, len(frame))
    frame["y"] = (
        random.normal(50, 8, 200)[shop]
        + growth[year]
        + frame.staff
        + random.normal(size=len(frame))
    )
    return _split(frame, year == n_years)


def four_years(random):
    return tuple(frame.sort_values("year", kind="stable") for frame in shops_by_year(random, 4))


def _walk(random, **time):
    frame = _numbers(random, 900, 2).assign(**time)
    frame["y"] = frame.x0 + np.cumsum(random.normal(0, 0.5, 900)) + random.normal(0, 0.3, 900)
    training, fresh = _split(frame, frame.index >= 800)
    return training.sample(frac=1, random_state=0), fresh


def shuffled_walk(random):
    return _walk(random, day=pd.date_range("2020-01-01", periods=900))


def walk_by_clock(random):
    return _walk(random, time=pd.date_range("06:00", periods=900, freq="min").strftime("%H:%M"))


def walk_by_parts(random):
    days = pd.date_range("2020-01-01", periods=900)
    return _walk(random, year=days.year, month=days.month, day=days.day)


def wide(random, n_columns=2000):
    frame = _numbers(random, 500, n_columns)
    frame = pd.concat(
        [frame, (frame.iloc[:, 1:6].sum(axis=1) + random.normal(size=500)).rename("y")], axis=1
    )
    return _split(frame, frame.index >= 100)


def useless_column(random):
    return wide(random, 1)


def independent(random):
    frame = _numbers(random, 1600, 3).assign(town=random.choice(list("ABCDEF"), 1600))
    frame["day"] = pd.Timestamp("2020") + pd.to_timedelta(random.integers(0, 900, 1600), "D")
    effects = dict(zip("ABCDEF", random.normal(0, 5, 6), strict=True))
    frame["y"] = 10 * frame.x0 + frame.x1**2 + frame.town.map(effects) + random.normal(size=1600)
    return _halves(frame)


def main_input_blank(random):
    training, fresh = independent(random)
    return training, fresh.assign(x0=np.nan)


def unseen_label(random):
    training, fresh = independent(random)
    y = 10 * fresh.x0 + fresh.x1**2 + random.normal(0, np.hypot(5, 1), len(fresh))
    return training, fresh.assign(town="new", y=y)


def celsius_blank(random):
    frame = _numbers(random, 1000, 1).assign(celsius=random.normal(15, 8, 1000))
    frame["y"] = 2 * frame.celsius + frame.x0 + random.normal(size=1000)
    frame["fahrenheit"], frame["celsius"] = (
        (1.8 * frame.celsius + 32).round(2),
        frame.celsius.round(2),
    )
    training, fresh = _halves(frame)
    fresh.loc[::2, "celsius"] = fresh.loc[1::2, "fahrenheit"] = np.nan
    return training, fresh


def far_rows(random):
    frame = _numbers(random, 600, 3)
    frame.loc[100:, "x1"] *= 50
    frame["y"] = frame.x0 + 0.1 * frame.x1 + random.normal(size=600)
    return _split(frame, frame.index >= 100)


def count_weights(random):
    frame = _numbers(random, 1600, 2).assign(count=random.choice([1, 1, 1, 40], 1600))
    frame["y"] = frame.x0 + random.normal(0, np.where(frame["count"] > 1, 3, 1))
    return _halves(frame)


def claims(random):
    frame = _numbers(random, 4000, 3)
    has_claim = random.random(4000) < 1 / (1 + np.exp(1.5 - frame.x0))
    return _halves(frame.assign(y=has_claim * random.gamma(2, 500, 4000)))


def yes_or_no(random):
    frame = _numbers(random, 1600, 3)
    return _halves(frame.assign(y=1.0 * (2 * frame.x0 + random.logistic(size=1600) > 0)))


TABLES = (
    *(joined_items, patients, named_patients, shops_by_year, four_years),
    *(shuffled_walk, walk_by_clock, walk_by_parts, wide, useless_column, independent),
    *(main_input_blank, unseen_label, celsius_blank, far_rows, count_weights, claims, yes_or_no),
)

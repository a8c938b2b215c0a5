"""The default network beside CatBoost on tables outside the ten."""

import time

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn import datasets
from sklearn.model_selection import ShuffleSplit

from neurofit import NetworkRegressor

from .timing import SHARED, mse


def _tables():
    """Each table's name, inputs, target, training rows and number of splits."""
    if (path := SHARED / "data/house_prices_train.csv").exists():
        houses = pd.read_csv(path).drop(columns="Id")
        yield "house prices, 79 columns", houses, houses.pop("SalePrice"), 1168, 5
    yield "diabetes", *datasets.load_diabetes(return_X_y=True), 353, 5
    yield "Friedman 1", *datasets.make_friedman1(3000, noise=1, random_state=0), 50, 5
    yield "Friedman 2", *datasets.make_friedman2(4000, noise=125, random_state=0), 1000, 2
    yield "Friedman 3", *datasets.make_friedman3(4000, noise=0.1, random_state=0), 1000, 2
    yield "Friedman 1", *datasets.make_friedman1(1_100_000, noise=1, random_state=0), 10**6, 1


def run() -> None:
    print(
        "| Table | Training rows | RMSE | ÷ CatBoost | Seconds | CatBoost's seconds |\n"
        + "| --- " * 6
        + "|"
    )
    for name, inputs, target, n_rows, n_splits in _tables():
        X, y = pd.DataFrame(inputs), np.asarray(target)
        text = list(X.select_dtypes(exclude="number"))
        X = X.fillna(dict.fromkeys(text, "none"))
        peer = CatBoostRegressor(cat_features=text, verbose=0, allow_writing_files=False)
        runs = []
        for train, test in ShuffleSplit(
            n_splits, train_size=n_rows, test_size=len(y) - n_rows, random_state=1
        ).split(y):
            for model in (NetworkRegressor(), peer):
                start = time.perf_counter()
                model.fit(X.iloc[train], y[train])
                seconds = time.perf_counter() - start
                runs.append([mse(y[test], model.predict(X.iloc[test])) ** 0.5, seconds])
        (rmse, seconds), (peer_rmse, peer_seconds) = np.reshape(runs, (-1, 2, 2)).mean(axis=0)
        print(
            f"| {name} | {n_rows:,} | {rmse:,.5g} | {rmse / peer_rmse:.3f} | {seconds:.2f} | "
            f"{peer_seconds:.2f} |",
            flush=True,
        )

"""Simulated tables that are hard for neurons, beside ridge regression and CatBoost."""

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from neurofit import NetworkRegressor, NeuronRegressor, study

from .timing import SHARED, mse

_FRESH_ROWS, _SEEDS = 4000, 4


def _numbers(random, n_rows, n_columns):
    return pd.DataFrame(random.normal(size=(n_rows + _FRESH_ROWS, n_columns))).add_prefix("x")


def _labelled(random, n_rows, name=lambda codes: [f"L{code}" for code in codes]):
    X, effects = _numbers(random, n_rows, 3), random.normal(0, 3, 1000)
    codes = random.integers(1000, size=len(X))
    y = X.x0 + effects[codes] + random.normal(0, 0.5, len(X))
    return X.assign(store=name(codes)), y, n_rows


def _wide(random):
    X = _numbers(random, 100, 95)
    return X, X @ random.normal(0, 0.2, 95) + random.normal(size=len(X)), 100


def _irrelevant(random):
    X = _numbers(random, 1000, 503)
    return X, X.x0 + 2 * np.sin(2 * X.x1) + (X.x2 > 0) + random.normal(0, 0.5, len(X)), 1000


def _mostly_zero(random):
    X = _numbers(random, 3000, 8)
    has_claim = random.random(len(X)) < 0.009 * np.exp(0.5 * X.x0)
    return X, has_claim * random.gamma(2, 500, len(X)), 3000


def _pareto(random):
    X = _numbers(random, 3000, 8)
    return X, np.exp(0.4 * X.x0) * (1 + random.pareto(1.5, len(X))), 3000


def _houses(random):
    houses = pd.read_csv(SHARED / "data/house_prices_train.csv").drop(columns="Id")
    houses = houses.sample(frac=1, random_state=random, ignore_index=True)
    return houses, houses.pop("SalePrice"), 1168


def _auto(X, y):
    return study(X.assign(y=y), "y").model


def _network(X, y):
    return NetworkRegressor().fit(X, y)


def _neuron(X, y):
    return NeuronRegressor().fit(X, y)


def _tuned_neuron(X, y):
    return NeuronRegressor(alpha="tuned").fit(X, y)


def _numbered(random):
    return _labelled(random, 10_000, lambda codes: codes)


TABLES = (
    ("1,000 labels in 2,000 rows", lambda random: _labelled(random, 2000), _network),
    ("95 columns, 100 rows", _wide, _auto),
    ("500 irrelevant columns, 1,000 rows", _irrelevant, _network),
    ("99% zeros", _mostly_zero, _network),
    ("a Pareto target", _pareto, _network),
    ("1,000 labels in 10,000 rows", lambda random: _labelled(random, 10_000), _neuron),
    ("the same as whole numbers", _numbered, _neuron),
    ("the same as whole numbers", _numbered, _network),
    ("house prices", _houses, _tuned_neuron),
)


def _peers(X, y, fresh):
    """Ridge's predictions, and CatBoost's. Both are told which columns are labels."""
    text = [name for name in X if name == "store" or X[name].dtype.kind not in "fi"]
    X, fresh = (one.astype(dict.fromkeys(text, object)) for one in (X, fresh))
    X, fresh = (one.fillna(dict.fromkeys(text, "none")) for one in (X, fresh))
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), text),
        (
            make_pipeline(SimpleImputer(), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
    )
    ridge = make_pipeline(columns, RidgeCV(np.logspace(-3, 5, 17)))
    trees = CatBoostRegressor(cat_features=text, verbose=0, allow_writing_files=False)
    return [peer.fit(X, y).predict(fresh) for peer in (ridge, trees)]


def run() -> None:
    print(
        "| Table | Model | RMSE | Ridge | CatBoost | ÷ the mean's, at worst |\n"
        + "| --- " * 6
        + "|"
    )
    for name, make, fit in TABLES:
        if make is _houses and not (SHARED / "data/house_prices_train.csv").exists():
            print(f"| {name} | skipped: the table is absent |")
            continue
        errors = []
        for seed in range(_SEEDS):
            X, y, n_rows = make(np.random.default_rng(seed))
            (X, fresh), (y, truth) = ((one[:n_rows], one[n_rows:]) for one in (X, y))
            predicted = [fit(X, y).predict(fresh), *_peers(X, y, fresh), truth * 0 + y.mean()]
            errors.append([mse(np.array(truth), np.array(one)) ** 0.5 for one in predicted])
        ours, ridge, trees, mean = np.transpose(errors)
        figures = " | ".join(f"{one.mean():,.4g}" for one in (ours, ridge, trees))
        model = fit.__name__.replace("_", " ").strip()
        print(f"| {name} | {model} | {figures} | {(ours / mean).max():.3f} |", flush=True)

"""Claims: the default network's deviance on a public portfolio, and the neuron's speed."""

from functools import partial

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor, Pool
from glum import GeneralizedLinearRegressor
from sklearn.compose import make_column_transformer
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from neurofit import NetworkRegressor, NeuronRegressor

from .timing import HEADING, SHARED, race, row

_POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}
_CATBOOST_LOSSES = {"poisson": "Poisson", "tweedie": "Tweedie:variance_power=1.5"}


def _catboost(loss: str, X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> np.ndarray:
    """With the exposure as an offset, and stopped early on a fifth of the training rows."""
    rate, cut = y.sum() / X.expo.sum(), len(X) * 4 // 5

    def pool(rows: pd.DataFrame, target=None) -> Pool:
        labels, inputs = list(rows.select_dtypes(exclude="number")), rows.drop(columns="expo")
        offset = None if target is None else np.log(rows.expo * rate / y.mean())
        return Pool(inputs, target, cat_features=labels, baseline=offset)

    peer = CatBoostRegressor(
        loss_function=_CATBOOST_LOSSES[loss], verbose=0, allow_writing_files=False
    )
    scaled = y / y.mean()
    peer.fit(
        pool(X[:cut], scaled[:cut]), eval_set=pool(X[cut:], scaled[cut:]), early_stopping_rounds=100
    )
    return rate * new.expo.to_numpy() * np.exp(peer.predict(pool(new), "RawFormulaVal"))


def _accuracy() -> None:
    if not (path := SHARED / "data/wide/motor_claims_belgium.csv.gz").exists():
        print("Skipped: the portfolio is not in ../shared/data/wide.")
        return
    table = pd.read_csv(path)
    X = table.drop(columns=["id", "claim", "nclaims", "amount", "average"])
    print(
        "| Target | Split | Network | GLM | CatBoost | Training total ÷ actual |\n"
        + "| --- " * 6
        + "|"
    )
    for target, loss in (("nclaims", "poisson"), ("amount", "tweedie")):
        for seed in range(3):
            test, training = np.split(
                np.random.RandomState(seed).permutation(len(X)), [len(X) // 5]
            )
            known, y, new = X.iloc[training], table[target].iloc[training], X.iloc[test]
            network, glm = (
                kind(loss=loss, exposure="expo").fit(known, y)
                for kind in (NetworkRegressor, NeuronRegressor)
            )
            predictions = network.predict(new), glm.predict(new), _catboost(loss, known, y, new)
            deviances = (
                mean_tweedie_deviance(table[target].iloc[test], one, power=_POWERS[loss])
                for one in predictions
            )
            cells = " | ".join(f"{one:.5g}" for one in deviances)
            print(
                f"| {target} | {seed} | {cells} | {network.predict(known).sum() / y.sum():.4f} |",
                flush=True,
            )


def portfolio(n_rows: int) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """22 numbers and 8 labels, with a target for each loss."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(n_rows, 22))).add_prefix("x")
    sums = X.to_numpy() @ random.normal(0, 0.1, 22) - 1.5
    for number, n_levels in enumerate((2, 3, 4, 5, 8, 12, 20, 50)):
        codes = random.integers(n_levels, size=n_rows)
        X[f"label{number}"] = pd.Categorical.from_codes(
            codes, [f"l{k:02}" for k in range(n_levels)]
        )
        sums += random.normal(0, 0.2, n_levels)[codes]
    counts = random.poisson(np.exp(sums))
    return X, {
        "poisson": counts,
        "tweedie": random.gamma(2 * counts),
        "gamma": random.gamma(2, np.exp(sums)),
    }


def _speed() -> None:
    X, targets = portfolio(10**6)
    labels = list(X.select_dtypes("category"))
    print(HEADING)
    for loss, y in targets.items():
        encoding = (OneHotEncoder(drop="first", sparse_output=False), labels)
        models = {
            "neurofit": NeuronRegressor(loss=loss),
            "glum": GeneralizedLinearRegressor(
                family=f"tweedie ({_POWERS[loss]})", link="log", alpha=0, drop_first=True
            ),
            "scikit-learn": make_pipeline(
                make_column_transformer(encoding, remainder=StandardScaler()),
                TweedieRegressor(
                    power=_POWERS[loss], link="log", alpha=0, solver="newton-cholesky"
                ),
            ),
        }
        laps = race({name: partial(model.fit, X, y) for name, model in models.items()}, rounds=1)
        ours, theirs = (laps[name].result.predict(X[:1000]) for name in ("neurofit", "glum"))
        row(
            f"{loss} neuron, 1,000,000 × 30",
            laps,
            ["glum", "scikit-learn"],
            2,
            np.allclose(ours, theirs, 1e-2),
        )


def run() -> None:
    _accuracy()
    print()
    _speed()

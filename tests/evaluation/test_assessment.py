import numpy as np
import pandas as pd
import pytest

from neurofit import NeurofitError, NeuronRegressor, study


def test_bias_stated_error_and_segments(homes, command):
    X, y = homes
    result = study(X.assign(price=y), "price", model="neuron")
    result.model.save("m")
    later = y + 30_000 * (X.town == "Cork")
    X.assign(price=later).to_csv("later.csv", index=False)
    (found,) = result.model.evaluate(X, later).targets
    assert found.bias == pytest.approx((result.model.predict(X) - later).mean())
    assert found.stated_mae == pytest.approx(result.to_dict()["test"]["mae"])
    assert [segment.rows for segment in found.segments] == ["town = Cork"]
    assert not result.model.evaluate(X, y).targets[0].segments
    for streaming in ("--no-stream", "--chunk-rows=70"):
        said = command("evaluate m later.csv", streaming).out
        assert all(words in said for words in ("too low on average", "times that", "town = Cork"))
        assert command("evaluate m later.csv --json", streaming).json["bias"] == pytest.approx(
            found.bias
        )


def test_against_another_model(homes, homes_csv, command):
    X, y = homes
    models = {
        "odd": NeuronRegressor().fit(X[1::2], y[1::2]),
        "even": NeuronRegressor().fit(X[::2], y[::2]),
        "poor": NeuronRegressor().fit(X[["size"]], y),
        "other": NeuronRegressor().fit(X[["town"]], X["size"]),
    }
    for name, model in models.items():
        model.save(name)
    assert "could be chance" in command("evaluate odd homes.csv --against even").out
    assert (
        "better than poor beyond"
        in command("evaluate odd homes.csv --against poor --chunk-rows 70").out
    )
    assert "cannot be compared" in command("evaluate odd homes.csv --against other").err
    duel = models["poor"].evaluate(X, y, against=models["odd"]).targets[0].against
    assert duel.is_beyond_chance and duel.other == pytest.approx(
        models["odd"].evaluate(X, y)["mae"]
    )
    with pytest.raises(NeurofitError, match="fitted neurofit estimator"):
        models["odd"].evaluate(X, y, against="even")


def test_rows_of_one_group_count_as_one_draw(command):
    def visits(seed):
        random, who = np.random.default_rng(seed), np.repeat(np.arange(25), 20)
        age = random.normal(size=25)[who]
        y = age + random.normal(size=25)[who] + random.normal(0, 0.2, 500)
        return pd.DataFrame({"who": who + 100 * seed, "age": age, "y": y})

    model = study(pd.concat(map(visits, range(20, 30))), "y", group="who", model="neuron").model
    found = [model.evaluate(rows := visits(seed), rows.y).targets[0] for seed in range(20)]
    assert sum(one.bias_range[0] * one.bias_range[1] > 0 or bool(one.segments) for one in found) < 5
    model.save("m")
    rows.to_csv("new.csv", index=False)
    (said,) = command("evaluate m new.csv --json").json["targets"]
    assert said["mae_range"] == pytest.approx(found[-1].mae_range, rel=0.1)

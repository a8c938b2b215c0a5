"""Text gives its words to the model."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from neurofit import NetworkRegressor, NeurofitError, NeuronRegressor, load, study

BRANDS = {"Acme": 0, "Borealis": 200, "Corvid": 400, "Dunmore": -100}
GRADES = {"basic": -150, "plus": 0, "deluxe": 300, "refurbished": -250}


def laptops(n_rows, seed=0):
    """No two names are alike, and all that sets the price is in them."""
    random = np.random.default_rng(seed)
    brands, grades = (random.choice(list(one), n_rows) for one in (BRANDS, GRADES))
    memory, models = random.choice([4, 8, 16, 32], n_rows), random.integers(1e5, size=n_rows)
    names = list(map("{} X{} {} {}GB".format, brands, models, grades, memory, strict=True))
    frame = pd.DataFrame({"name": names, "weight": random.uniform(1, 3, n_rows)})
    price = 900 + 20 * memory + [BRANDS[b] + GRADES[g] for b, g in zip(brands, grades, strict=True)]
    return frame, pd.Series(price + random.normal(0, 20, n_rows), name="price")


@pytest.mark.parametrize("model", [NeuronRegressor(), NetworkRegressor(effort="fast")], ids=repr)
def test_an_unseen_name_is_priced_by_its_words(model, tmp_path):
    (X, y), (fresh, truth) = laptops(600), laptops(300, seed=1)
    result = model.fit(X, y).predict_frame(fresh)
    assert model.score(fresh, truth) > 0.95
    assert truth.between(result.lower, result.upper).mean() > 0.83
    assert set(result.notes) == {""}
    assert_allclose(model.predict(fresh[5:6]), result.prediction[5:6], rtol=1e-6)

    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").predict(fresh), result.prediction)
    assert X.name[0].encode() not in (tmp_path / "model").read_bytes()
    strange = model.predict_frame(fresh.assign(name="zzz"))
    assert set(strange.notes) == {"no known word in name"}
    assert truth.between(strange.lower, strange.upper).mean() > 0.8
    assert model.predict(fresh[:1].assign(name="Acme X20240117 plus 8GB"))[0] < 1500
    with pytest.raises(NeurofitError, match="words in 'name'"):
        model.to_onnx()


def test_words_that_raise_and_lower_the_target_are_named(tmp_path):
    X, y = laptops(600)
    result = study(X.assign(price=y), "price", model="neuron")
    effect = result.model.effect(X, "name")
    rises = dict(zip(effect.values, effect.predictions, strict=True))
    assert rises["deluxe"] > 100 and rises["refurbished"] < -100
    assert result.model.importance(X, y)[0].columns == ("name",)
    assert "The effect of name" in result._repr_html_()


def test_text_in_parts_is_read_as_in_memory(tmp_path):
    (X, y), (fresh, _) = laptops(900), laptops(50, seed=1)
    expected = NeuronRegressor().fit(X, y).predict(fresh)
    X.assign(price=y).to_csv(tmp_path / "laptops.csv", index=False)
    streamed = study(tmp_path / "laptops.csv", "price", model="neuron", chunk_rows=200).model
    assert_allclose(streamed.predict(fresh), expected, rtol=1e-4)
    lazy = dd.from_pandas(X.assign(price=y), npartitions=3)
    on_dask = NeuronRegressor().fit(lazy[["name", "weight"]], lazy.price)
    assert_allclose(on_dask.predict(fresh), expected, rtol=1e-4)


def test_text_that_says_nothing_does_no_harm(random):
    X = pd.DataFrame({"x": random.normal(size=400)})
    y = np.sort(random.normal(size=400)) + 0.1 * X.x  # so that a running number would give it away
    syllables = random.choice(["ka", "lo", "mi", "ne", "su", "tra", "vek"], (400, 6))
    named = X.assign(
        person=["{}{}{} {}{}{}".format(*one) for one in syllables],
        order=[f"Order {number}" for number in range(400)],
    )
    model = NeuronRegressor().fit(named, y)
    assert_allclose(model.predict(X), NeuronRegressor().fit(X, y).predict(X))
    left_out = {one.kind: one.columns for one in model.findings_}
    assert left_out == {"id_column": ("order",), "text_column": ("person",)}


def test_stating_text_overrules_the_typing(random):
    families = random.choice(["AB", "CD", "EF"], 300)
    codes = [f"{family}{number:04}" for number, family in enumerate(families)]
    frame = pd.DataFrame({"code": codes, "x": random.normal(size=300)})
    frame["y"] = 5.0 * (families == "CD") + frame.x
    as_id, as_text = (
        study(frame, "y", model="neuron", text=text).to_dict()["test"]["r2"]
        for text in ([], "code")
    )
    assert as_id < 0.3 and as_text > 0.95

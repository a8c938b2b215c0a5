"""A blank in one of several targets does not cost the row for the others."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from neurofit import NetworkRegressor, NeuronRegressor, load, study


@pytest.fixture
def table(line, random):
    X, y = line
    frame = pd.DataFrame(X, columns=list("abc")).assign(
        y=y, z=3 * X[:, 0] + random.normal(size=300)
    )
    return frame.assign(y=frame.y.mask(frame.index < 40), z=frame.z.mask(frame.index >= 100))


@pytest.mark.parametrize("chunk_rows", [None, 70])
def test_each_target_is_solved_exactly_on_its_own_rows(chunk_rows, table, command):
    table.to_csv("t.csv", index=False)
    result = study("t.csv", ["y", "z"], model="neuron", chunk_rows=chunk_rows)
    assert result.to_dict()["rows_used"] == 300 and result.to_dict()["test"]["r2"] > 0.8
    result.report("page.html"), result.model.save("model")
    for k, name in enumerate("yz"):
        rows = table.dropna(subset=name)
        alone = NeuronRegressor().fit(rows[list("abc")], rows[name])
        own = [term for term in load("model").summary().coefficients if term["target"] == name]
        pd.testing.assert_frame_equal(
            pd.DataFrame(own), pd.DataFrame(alone.summary().coefficients), rtol=1e-6
        )
        widths = np.diff(
            [result.model.predict_interval(table)[:, k], alone.predict_interval(table)]
        )
        assert_allclose(*widths, rtol=0.15)
    assert 0.85 < command("evaluate model t.csv --json --chunk-rows 70").json["coverage"] < 0.95
    assert 0.85 < command("evaluate model t.csv --json").json["coverage"] < 0.95


def test_partial_fit_goes_from_full_rows_to_rows_with_blanks(table):
    X, y = table[list("abc")], table[["y", "z"]]
    neuron = NeuronRegressor()
    for rows in (slice(40, 100), slice(0, 40), slice(100, 300)):
        neuron.partial_fit(X[rows], y[rows])
    assert_allclose(neuron.coef_, NeuronRegressor().fit(X, y).coef_)


@pytest.mark.parametrize(
    "model",
    [NetworkRegressor(effort="fast"), NeuronRegressor(loss="huber"), NeuronRegressor(solver="sgd")],
    ids=repr,
)
def test_gradient_solvers(model, table):
    X, y = table[list("abc")], table[["y", "z"]]
    assert model.fit(X, y).score(X, y) > 0.85 and model.findings_ == []
    assert np.isfinite(model.predict_interval(X)).all()
    assert model.importance(X, y, "z")[0].columns == ("a",)

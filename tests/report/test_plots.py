import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from PIL import Image

from neurofit import Network, NetworkRegressor, NeurofitError, NeuronRegressor, compare, plot


@pytest.fixture
def ax():
    ax = pyplot.figure().add_subplot()
    yield ax
    ax.figure.canvas.draw()
    pyplot.close("all")


def test_accuracy_pictures_show_the_predictions(homes, ax):
    neuron = NeuronRegressor().fit(*homes)
    predicted = neuron.predict(homes[0])
    assert plot.predicted_vs_actual(neuron, *homes, ax=ax) is ax
    assert_allclose(ax.lines[-1].get_data(), [homes[1], predicted])
    assert_allclose(plot.residuals(neuron, *homes).lines[-1].get_ydata(), homes[1] - predicted)
    assert_allclose(*plot.coverage(neuron, *homes).lines[-1].get_data(), atol=0.04)
    with pytest.raises(NeurofitError, match="X and y"):
        plot.residuals(neuron)


def test_a_sum_does_not_vanish_behind_its_parts(random, ax):
    lower, upper, garden, noise = random.uniform(20, 90, (4, 400))
    X = pd.DataFrame(
        {"lower": lower, "upper": upper, "living": lower + upper, "garden": garden, "noise": noise}
    )
    y = 100 * X.living + 30 * garden + random.normal(0, 50, 400)
    neuron = NeuronRegressor().fit(X[:200], y[:200])
    first, second, third = neuron.importance(X[200:], y[200:])
    assert (first.columns[0], set(first.columns), second.columns) == (
        "living",
        {"living", "lower", "upper"},
        ("garden",),
    )
    assert first.rise > second.rise > 100 * abs(third.rise)
    effect = neuron.effect(X, "Living")
    assert np.polyfit(effect.values, effect.predictions, 1)[0] == pytest.approx(100, rel=0.1)
    assert (
        plot.importance(neuron, X, y, ax=ax).get_yticklabels()[0].get_text() == "living + 2 related"
    )


def test_effects_are_in_real_units(homes, ax):
    neuron = NeuronRegressor().fit(*homes)
    towns = neuron.effect(homes[0], "town")
    assert towns.values.tolist() == ["Ayr", "Bath", "Cork"]
    assert towns.predictions[1] - towns.predictions[0] == pytest.approx(50_000, rel=0.05)
    sizes, prices = plot.effect(neuron, homes[0], "size", ax=ax).lines[0].get_data()
    assert np.polyfit(sizes, prices, 1)[0] == pytest.approx(2000, rel=0.02)


def test_the_fit_has_a_band_or_is_a_surface(curve, line, ax):
    X, y = curve
    neuron = NeuronRegressor().fit(X[:, :1], y)
    along, predicted = plot.fit(neuron, X[:, :1], y, ax=ax).lines[1].get_data()
    assert_allclose(predicted, neuron.predict(along[:, np.newaxis]))
    assert len(ax.collections) == 2
    assert plot.fit(NeuronRegressor().fit(X, y), X, y).name == "3d"
    with pytest.raises(NeurofitError, match="one or two"):
        plot.fit(NeuronRegressor().fit(*line), *line)


def test_features_activations_and_diagram(homes, ax):
    assert [panel.get_xlabel() for panel in plot.features(*homes)] == ["size", "town", "age"]
    value, slope = plot.activations("tanh", ax=ax).lines
    assert_allclose(slope.get_ydata(), 1 - value.get_ydata() ** 2, atol=1e-15)
    assert [
        len(edges.get_segments()) for edges in plot.network(Network([2, 4, 1])).collections
    ] == [8, 4]


def test_the_descent_path_ends_in_the_valley(line, ax):
    X, y = line[0][:, :1], line[1]
    neuron = NeuronRegressor().fit(X, y)
    path = np.transpose(plot.cost_surface(neuron, X, y, ax=ax).lines[0].get_data())
    assert_allclose(path[[0, -1]], [[0, 0], [np.corrcoef(X[:, 0], y)[0, 1], 0]], atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [NeuronRegressor(max_iter=6), NetworkRegressor(effort="fast", max_iter=6)],
    ids=["neuron", "network"],
)
def test_an_animation_moves(model, curve, tmp_path):
    animation = plot.animate(model, curve[0][:, :1], curve[1], tmp_path / "fit.gif")
    assert (
        Image.open(tmp_path / "fit.gif").n_frames
        == Image.open(io.BytesIO(animation.gif)).n_frames
        > 3
    )
    assert animation._repr_html_().startswith("<img")


def test_the_summary_renders_in_a_notebook(line):
    html = (
        NeuronRegressor()
        .fit(pd.DataFrame(line[0], columns=["<b>", "b", "c"]), line[1])
        .summary()
        ._repr_html_()
    )
    assert "<td>&lt;b&gt;</td>" in html and "<b>" not in html


def test_a_diverging_run_is_drawn_and_stops_no_other(line, ax):
    result = compare(*line, learning_rates=[50, 0.5])
    assert [(run.name, run.diverged) for run in result.runs] == [
        ("rate 50", True),
        ("rate 0.5", False),
    ]
    assert result.runs[1].held_out_mse[50] < 0.4
    assert (
        plot.comparison(result, ax=ax).get_legend().get_texts()[0].get_text()
        == "rate 50 (diverged)"
    )
    assert [run.name for run in compare(*line).runs] == ["sgd", "bgd", "mbgd", "adam"]


def test_compare_and_animate_from_the_command(command, homes_csv):
    outcome = command("compare homes.csv -t price --hidden 0 --hidden 8,8 --epochs 5")
    assert "one neuron" in outcome.out and "hidden 8-8" in outcome.out
    assert Image.open("homes.png").width > 500
    assert "'sgd', 'bgd'" in command("compare homes.csv -t price --solver newton").err
    command("fit homes.csv -t price --model neuron --epochs 4 --no-report --animate fit.gif")
    assert Image.open("fit.gif").n_frames == 5

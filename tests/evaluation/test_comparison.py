import pytest

from neurofit import NeurofitError, compare


def test_one_rate_solver_or_layout_applies_to_every_run(line):
    assert {run.learning_rate for run in compare(*line, learning_rate=0.002).runs} == {0.002}
    assert [run.name for run in compare(*line, solver="adam").runs] == ["adam"]
    one, listed = (
        compare(*line, solvers=["adam"], **layout).runs[0].held_out_mse
        for layout in ({"hidden_layer_sizes": (4,)}, {"layouts": [(4,)]})
    )
    assert one == listed != compare(*line, solvers=["adam"]).runs[0].held_out_mse


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_rat": 0.1}, "Did you mean 'learning_rate'"),
        ({"solver": "sgd", "solvers": ["adam"]}, "not both"),
        ({"n_members": 3}, "has a use for n_members"),
        ({"solver": "sgd", "batch_size": 8}, "has a use for batch_size"),
    ],
)
def test_a_setting_that_no_run_can_use_is_refused(settings, message, line):
    with pytest.raises(NeurofitError, match=message):
        compare(*line, **settings)

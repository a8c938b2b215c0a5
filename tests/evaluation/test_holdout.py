import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurofit import study
from neurofit.data.sources.arrays import dataset_of
from neurofit.data.splitter import Splitter
from neurofit.evaluation.holdout import choose_holdout
from neurofit.fitting.fit import fit_model


@given(
    st.integers(0, 999),
    st.sampled_from([7, 60, 3200]),
    st.booleans(),
    st.booleans(),
    st.sampled_from([None, 0.3]),
)
def test_no_test_row_nor_its_duplicate_or_group_is_trained_on(
    seed, n, has_groups, has_times, share
):
    random = np.random.default_rng(seed)
    identity = np.r_[:6, random.integers(n, size=n - 6)]  # with duplicates
    groups = identity // 3 if has_groups else identity
    data = dataset_of(identity[:, np.newaxis], identity, groups=groups if has_groups else None)
    data = data.timed_by("x0") if has_times else data
    holdout = choose_holdout(data, Splitter(data, [seed]), share)
    assert holdout or (has_groups and has_times)
    for training, test in holdout.splits if holdout else ():
        assert len(training) and len(test) and not set(groups[training]) & set(groups[test])
        assert not has_times or data.times[training].max() < data.times[test].min()
    assert not holdout or len(set(holdout.test_rows)) == len(holdout.test_rows)


@pytest.mark.usefixtures("small_sample")
@pytest.mark.parametrize("options", [{}, {"test_size": 0.2}, {"chunk_rows": 900}], ids=str)
def test_the_fits_that_are_measured_never_saw_their_test_rows(
    options, sales, monkeypatch, tmp_path
):
    trained_on = {}

    def spy(data, *arguments, **keywords):
        fit = fit_model(data, *arguments, **keywords)
        trained_on[id(fit.model.members)] = (
            fit.model,
            {y for part in data.parts(1).each() for y in part.y[:, 0]},
        )
        return fit

    monkeypatch.setattr("neurofit.evaluation.budget.fit_model", spy)
    rows = sales[: 6000 if "chunk_rows" in options else 200].drop_duplicates("y")
    rows.to_csv(tmp_path / "sales.csv", index=False)
    measurement = study(
        tmp_path / "sales.csv", "y", effort="fast", epochs=2, **options
    )._study.measurement
    for fits in measurement.fits.values():
        for fit, span in zip(fits, measurement.test.spans, strict=True):
            seen = trained_on[id(fit.members)][1]
            assert seen and not seen & set(measurement.test.data.y[span, 0])


def test_leaked_test_rows_are_looked_for_in_all_of_a_streamed_table(sales, monkeypatch, tmp_path):
    monkeypatch.setattr("neurofit.data.scan.MOST_SAMPLE_ROWS", 100)
    sales.to_csv(tmp_path / "sales.csv", index=False)
    result = study(tmp_path / "sales.csv", "y", model="neuron", chunk_rows=900, test=sales[:200])
    assert "200 of its 200 rows" in result.findings[0].message

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurofit.reading.frames import to_table
from neurofit.tables.checks.ids import find_ids
from neurofit.tables.checks.leaks import find_leak
from neurofit.tables.checks.order import find_time
from neurofit.tables.checks.outliers import TARGET_JUMP, find_outliers
from neurofit.tables.splits import fingerprints, random_folds, row_groups


def table(**columns):
    return to_table(pd.DataFrame(columns))


@pytest.mark.parametrize(
    "name", ["Id", "No", "instant", "", "Unnamed: 0", "customer_id", "RowNumber", "Order No.", "#"]
)
def test_a_counter_named_like_an_id_is_one(name, random):
    assert find_ids(table(**{name: np.arange(50), "x": random.normal(size=50)}))[0].columns == (
        name,
    )


@pytest.mark.parametrize("name", ["year", "dose", "Week number", "humid", "t"])
def test_any_other_counter_is_time(name, random):
    counted = table(**{"x": random.normal(size=50), name: 2000 + np.arange(50)})
    assert (find_ids(counted), find_time(counted).names) == ([], (name,))


def test_text_ids_and_lookalikes(random):
    columns = {
        "ref": [f"A-{n}" for n in range(50)],
        "price index": random.permutation(900)[:50],
        "shop_id": np.arange(50) % 5,
    }
    assert find_ids(table(**columns))[0].columns == ("ref",)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (lambda a, b: a + b, "y = a + b."),
        (lambda a, b: 1.2 * a - b + 30, "y = 1.2 × a - b + 30."),
        (lambda a, b: (a * b).round(2), "y = a × b."),
        (lambda a, b: b / a, "y = b / a."),
        (lambda a, b: np.log(a), "y is a function of a alone."),
    ],
)
def test_a_leak_is_named_with_its_formula(formula, expected, random):
    a, b, other = random.uniform(1, 50, (3, 200))
    [finding] = find_leak(table(other=other, a=a, b=b), formula(a, b), "y")
    assert finding.message.startswith(expected)


def test_a_good_fit_is_no_leak(random):
    a, b = random.uniform(1, 50, (2, 200))
    assert find_leak(table(a=a, b=b), a + b + random.normal(size=200), "y") == []
    assert find_leak(table(a=a, b=b), 2 * a + 3 * b + 1, "y") == []
    a[0] = 1e6
    assert find_leak(table(a=a, b=b), a + 3 * random.normal(size=200), "y") == []


def test_outliers_are_named_but_long_tails_are_not(random):
    values = random.lognormal(size=500)
    assert find_outliers([("y", values, TARGET_JUMP)], "on row {}".format) == []
    values[[7, 9]] = 5000, -900
    assert (
        "5,000 on row 7 and 'y' is -900 on row 9"
        in find_outliers([("y", values, TARGET_JUMP)], "on row {}".format)[0].message
    )


@given(
    st.lists(st.tuples(st.integers(0, 15), st.integers(0, 40)), min_size=1, max_size=60),
    st.integers(1, 9),
)
def test_no_fold_parts_twins_or_groups(rows, n_folds):
    values, groups = np.array(rows, float).T
    family = row_groups(fingerprints(values[:, np.newaxis]), groups)
    folds = random_folds(family, n_folds, 0.2, np.random.default_rng(0))
    assert len(folds) == (n_folds if family.max() else 0)
    for fold in folds:
        assert 0 < len(fold) < len(rows)
        for key in (values, groups):
            assert not set(key[fold]) & set(np.delete(key, fold))

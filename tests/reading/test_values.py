"""What a cell means."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from neurofit import NeurofitError, NeuronRegressor, study


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5K", "950", "2M", "3k"], [1500, 950, 2e6, 3000]),
        (["$1.2m", "$300k", "$4 million"], [1.2e6, 3e5, 4e6]),
        (["1.2m", "300k", "40"], [1.2e6, 3e5, 40]),
        (["1.2m", "3m"], [1.2, 3]),
        (["300 K", "310 K"], [300, 310]),
        (["198.35 sq ft", "1,200 Sq. Ft."], [198.35, 1200]),
        (["$12/month", "$15"], [12, 15]),
        (["1 year", "3 years"], [1, 3]),
        (["2h 30m", "19h", "45m", "1 day 6 hours"], [2.5, 19, 0.75, 30]),
        (["90 min", "2 h"], [1.5, 2]),
        (["183 min", "79 min"], [183, 79]),
        (["0 days 01:30:00", "1 days 00:00:00"], [1.5, 24]),
        (["52:30", "8:12"], [52.5, 8.2]),
        (["3810 p", "12", "7 e", "9*", "5"], [3810, 12, 7, 9, 5]),
        (["<2", "5", "≥ 9"], [2, 5, 9]),
    ],
    ids=str,
)
def test_numbers(cells, values, read_column):
    assert read_column(*cells) == pytest.approx(values)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n} {'kg' if n % 3 else 'g'}" for n in range(40)],
        [f"{n} {'mW' if n % 3 else 'MW'}" for n in range(40)],
        ["21 C", "70 F", "22 C", "68 F"],
        ["$12/month", "$120/year", "$9/month"],
        ["AA", "Aa", "aa", "AA", "Aa", "AA"],
        ["AaBb", "AABB", "AAbb", "aabb"],
        ["EU", "NA", "APAC"],
        ["+", "-", "--", "++"],
        ["10-10-10", "20-10-10"] * 4,
    ],
    ids=lambda cells: cells[1],
)
def test_what_differs_stays_apart_as_labels(cells, read_column):
    assert read_column(*cells) == cells


def test_spellings_merge_where_nothing_is_lost_and_that_is_said(read_column):
    cells = ["Lyon"] * 9 + ["lyon ", "Nice", "NA", ""]
    assert read_column(*cells) == ["Lyon"] * 10 + ["Nice", "NA", None]
    assert read_column(*cells, categorical="x")[9] == "lyon"
    frame = pd.DataFrame({"town": cells})
    (finding,) = NeuronRegressor().fit(frame, range(13)).findings_
    assert "'lyon' as 'Lyon'" in finding.message
    assert "town = lyon " in NeuronRegressor().fit(frame.astype("category"), range(13)).terms_


def test_spellings_are_counted_over_all_parts(tmp_path):
    cells = ["Ayr"] * 198 + ["ayr"] + ["AA", "aa"] * 100 + ["Bath"] * 100 + ["BATH"] * 99
    pd.DataFrame({"x": cells, "y": np.arange(598) % 7}).to_csv(tmp_path / "t.csv", index=False)
    whole, parts = (
        study(tmp_path / "t.csv", "y", model="neuron", chunk_rows=n).model for n in (None, 50)
    )
    assert whole.terms_ == parts.terms_ == ["x = aa", "x = Ayr", "x = Bath"]
    assert_allclose(whole.coef_, parts.coef_)


def test_a_price_of_999_is_a_price(read_column):
    assert read_column(*range(99, 500, 50), 999, 999)[-1] == 999
    assert read_column(*range(20, 90), 999, 999, name="price")[-1] == 999
    assert read_column(*range(20, 90), 999, 999, name="age")[-1] is None


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("2010-Q2", date(2010, 4, 1)),
        ("Q3 2010", date(2010, 7, 1)),
        ("4Q2010", date(2010, 10, 1)),
        ("2018M02", date(2018, 2, 1)),
        ("2018 Feb", date(2018, 2, 1)),
        ("2021-W01", date(2021, 1, 4)),
        ("2021-W01-3", date(2021, 1, 6)),
        ("201802", date(2018, 2, 1)),
        ("20141013T063000", datetime(2014, 10, 13, 6, 30)),
        ("8. März 2023", date(2023, 3, 8)),
        ("lundi 1er août 2022", date(2022, 8, 1)),
        ("3 de diciembre de 2021", date(2021, 12, 3)),
        ("5 марта 2020", date(2020, 3, 5)),
        ("2023年1月2日", date(2023, 1, 2)),
        ("98-03-25", date(1998, 3, 25)),
    ],
)
def test_dates(cell, day, read_column):
    assert read_column(cell, name="date") == [day]


def test_year_first_dates(read_column):
    days = [date(2022, 12, 1) + timedelta(7 * n) for n in range(30)]
    for spelling in ("%y-%m-%d", "%d-%m-%y"):
        for own in (days, days[::2] + days[1::2][::-1]):
            assert read_column(*(day.strftime(spelling) for day in own)) == own
    assert read_column("01/02/03", dates="year-first") == [date(2001, 2, 3)]


def test_two_digit_years_do_not_land_in_the_future(read_column):
    now = date.today().year
    for years in (
        [now - 93, now - 40, now - 3],
        [now - 1, now, now + 1],
        range(now - 108, now - 85),
    ):
        assert [
            day.year for day in read_column(*(f"25/03/{year % 100:02}" for year in years))
        ] == list(years)


@pytest.mark.parametrize("name", ["candidate_salary", "spend_to_date", "updates", "rent_per_month"])
def test_a_name_that_only_sounds_like_a_date(name, read_column):
    assert read_column("45322", "36221", name=name) == [45322, 36221]


def test_mixed_units_are_text_in_an_input_and_refused_in_a_target(random):
    frame = pd.DataFrame(
        {"bag": [f"{n} {'kg' if n % 3 else 'lbs'}" for n in range(60)], "x": random.random(60)}
    )
    assert [one.kind for one in study(frame.assign(y=frame.x**2), "y", model="neuron").findings][
        -1
    ] == "text_column"
    with pytest.raises(NeurofitError, match="mixes units"):
        study(frame, "bag")


def test_limits_and_thousands_marks_are_said(tmp_path):
    (tmp_path / "t").write_text(
        "x,y\n" + "".join(f'"{n},505",{n if n > 2 else "<2"}\n' for n in range(1, 20))
    )
    result = study(tmp_path / "t", "y", model="neuron", time=None).to_dict()
    assert result["rows_used"] == 19 and "censored_values" in [
        one["kind"] for one in result["findings"]
    ]
    assert "thousands mark" in result["assumed"][0]

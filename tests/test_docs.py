"""Every Python snippet in the manual runs, and prints what the manual says that it prints."""

import doctest
import importlib
import re
import runpy
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from matplotlib import pyplot

import neurofit
from neurofit.assess.roles import Roles
from neurofit.settings import NetworkSettings
from neurofit.tables.reading.hints import Hints

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
    if ">>>" in page.read_text()
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    snippets = "\n".join(re.findall(r"```pycon\n(.*?)```", page.read_text(), re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(snippets, {}, page.name, str(page), 0)
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    pyplot.close("all")
    assert attempted and not failed


def test_the_reference_has_every_public_name_and_option():
    reference = (ROOT / "docs/reference.md").read_text()
    options = [
        field.name for declared in (NetworkSettings, Hints, Roles) for field in fields(declared)
    ]
    names = [*neurofit.__all__, *neurofit.plot.__all__, *options]
    assert [name for name in names if not re.search(rf"`[\w.-]*{name}\b", reference)] == []


@pytest.mark.parametrize(
    ("script", "file", "answers"),
    [
        (
            "tv_marketing.py",
            "tvmarketing.csv",
            ["7.03259 + 0.0475366 × TV", "9.409, 12.737, 20.343", "diverged"],
        ),
        ("house_prices.py", "house_prices_train.csv", ["0.3694604", "221,371, 160,039, 281,587"]),
    ],
)
def test_examples_reproduce_the_known_answers(script, file, answers, shared, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [script, str(shared / file)])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    printed = capsys.readouterr().out
    assert [answer for answer in answers if answer not in printed] == []


@pytest.mark.parametrize("module", ["activations", "engine.network", "estimators.regressors"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"neurofit.{module}"))
    assert attempted and not failed

"""Every Python snippet in the manual runs, and prints what the manual says that it prints."""

import doctest
import importlib
import re
import runpy
import sys
from dataclasses import fields
from pathlib import Path

import click
import pytest
from matplotlib import pyplot
from sklearn.base import BaseEstimator

import neurofit
from neurofit.cli.app import app
from neurofit.fitting.presets import EFFORTS
from neurofit.settings import NetworkSettings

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
    settings = [field.name for field in fields(NetworkSettings)]
    options = [
        option.opts[0].lstrip("-")
        for command in (app, *app.commands.values())
        for option in command.params
        if isinstance(option, click.Option) and option.name not in settings
    ]
    own = set(dir(neurofit.NeuronRegressor)) - set(dir(BaseEstimator)) - set(dir(NetworkSettings))
    methods = [name for name in own if not name.startswith(("_", "set_"))]
    names = [*neurofit.__all__, *neurofit.plot.__all__, *settings, *options, *methods]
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
    monkeypatch.setitem(EFFORTS, "default", EFFORTS["fast"])
    monkeypatch.setattr(sys, "argv", [script, str(shared / file)])
    runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
    printed = capsys.readouterr().out
    assert [answer for answer in answers if answer not in printed] == []


@pytest.mark.parametrize("module", ["activations", "engine.nn.network", "estimators.regressors"])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(importlib.import_module(f"neurofit.{module}"))
    assert attempted and not failed


def test_imports_point_down():
    """As the architecture page lists the parts."""
    order = [
        "cli",
        "workflow",
        "estimators",
        "report",
        "inspection",
        "evaluation",
        "fitting",
        "model",
    ]
    order += ["data", "reading", "tables", "engine"]
    upward = [
        (path.name, imported)
        for rank, part in enumerate(order)
        for path in (ROOT / "src/neurofit" / part).rglob("*.py")
        for imported in re.findall(r"from neurofit\.(\w+)", path.read_text())
        if imported in order[:rank]
    ]
    assert upward == []


def test_links_lead_somewhere():
    pages = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")]
    links = [
        (page, link)
        for page in pages
        for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    ]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []

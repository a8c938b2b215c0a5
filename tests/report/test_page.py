import base64
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

AWKWARD = ["<b>bold</b>", "$x^$", "[red]", "=1+1", "<script>alert(1)</script>", "long " * 60]
SECTIONS = [
    "How close the predictions come",
    "What drives the predictions",
    "How it learned",
    "The columns, as they were understood",
]

# Reports its findings in the title, which --dump-dom shows.
PROBE = """<iframe src="{page}" width="360" height="600" onload="
  const page = this.contentDocument, broken = [...page.images].filter(i => !i.naturalWidth);
  document.title = JSON.stringify([page.images.length, broken.length,
    page.querySelectorAll('b, script').length,
    page.documentElement.scrollWidth - page.documentElement.clientWidth])"></iframe>"""


def pictures(page):
    return [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)"', page)]


@pytest.fixture
def report(command):
    def fit(table, *options):
        table.to_csv("table.csv", index=False)
        outcome = command("fit table.csv --report page.html", *options)
        assert outcome.status == 0, outcome.err
        return Path("page.html").read_text(), outcome

    return fit


@pytest.fixture
def awkward(random):
    table = pd.DataFrame(random.normal(size=(120, 6)), columns=AWKWARD)
    table["\x1b[31mkind"] = random.choice(AWKWARD[:5], 120)
    table["<i>$y$"] = (
        table[AWKWARD].sum(axis=1)
        + 3 * (table["\x1b[31mkind"] == "[red]")
        + random.normal(size=120)
    )
    return table


def test_the_page_tells_the_story_in_order(report, homes):
    page, outcome = report(homes[0].assign(price=homes[1]), "-t price --model neuron")
    assert re.findall("<h2>(.*)</h2>", page) == SECTIONS
    assert outcome.out.splitlines()[1] in page
    assert "price = " in page and "town = Bath" in page and "leans most on size" in page
    assert "neurofit fit table.csv --report page.html -t price --model neuron" in page
    assert not re.search(r"(src|href)=\"(?!data:)|https?://", page)


def test_the_report_is_written_by_default_beside_the_model(command, homes_csv):
    assert (
        command("fit homes.csv -t price --model neuron --json").json["report_file"] == "homes.html"
    )
    command("fit homes.csv -t price --model neuron --no-report")
    assert len(list(Path().glob("*.html"))) == 1


def test_many_rows_and_targets_keep_it_small(report, random):
    table = pd.DataFrame(random.normal(size=(60_000, 12)), columns=list("abcdefghwxyz"))
    for name in "wxyz":
        table[name] += table[list("abcdefgh")].sum(axis=1)
    assert len(report(table, "-t w,x,y,z --model neuron")[0]) < 3_000_000


def test_the_verdict_follows_the_curve(report, random):
    table = pd.DataFrame(random.normal(size=(60, 6)), columns=list("abcdey"))
    table.y += table.a
    options = (
        "-t y --hidden 64,64 --solver adam --learning-rate 0.01 --epochs 60 --early-stopping "
        "--n-iter-no-change 60"
    )
    assert "began to memorise" in report(table, options)[0]
    assert "did not converge" in report(table, "-t y --hidden 8 --solver adam --epochs 3")[0]


def test_names_stay_text(report, awkward):
    page, outcome = report(awkward, "--model neuron -t <i>$y$")
    assert not re.search("<(b|i|script)>|\x1b", page)
    assert "&lt;b&gt;bold" in page and any(">$x^$<" in svg for svg in pictures(page))
    assert "[red]" in outcome.out and "\x1b" not in outcome.out + outcome.err


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
@pytest.mark.parametrize("shape", ["awkward names", "one feature", "80 features"])
def test_it_renders_on_a_phone(shape, report, awkward, random, tmp_path):
    if shape == "awkward names":
        report(awkward, "--model neuron -t <i>$y$ -t =1+1")
    else:
        X = random.normal(size=(200, 1 if shape == "one feature" else 80))
        report(
            pd.DataFrame(X).add_prefix("x").assign(y=np.sin(X[:, 0])),
            "-t y --model network --effort fast --epochs 5",
        )
    (tmp_path / "probe.html").write_text(PROBE.format(page="page.html"))
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync "
        "--allow-file-access-from-files --dump-dom"
    )
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    arguments = [
        "chromium",
        *flags.split(),
        f"--user-data-dir={tmp_path / 'profile'}",
        (tmp_path / "probe.html").as_uri(),
    ]
    shown = subprocess.run(arguments, capture_output=True, text=True, check=True, timeout=60).stdout
    n_pictures, n_broken, n_injected, overflow = map(
        int, re.search(r"<title>\[(.*)\]", shown)[1].split(",")
    )
    assert n_pictures >= 6
    assert (n_broken, n_injected, overflow) == (0, 0, 0)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n1,2\n",
        "x,y\n1,2\n5,9\n2,5\n",
        "x,y\n" + "".join(f"{n * 7 % 11},5\n" for n in range(11)),
        "kind,y\n" + "".join(f"{'ab'[n % 2]},{n}\n" for n in range(11)),
        "day,y\n" + "".join(f"2024-01-{n + 10},${n * n}\n" for n in range(20)),
        "x,same,y\n" + "".join(f"{n % 3 or ''},1,{n}%\n" for n in range(20)),
    ],
    ids=["one row", "three rows", "constant target", "only a label", "only a date", "gaps"],
)
@pytest.mark.parametrize("model", ["neuron", "network"])
def test_odd_little_tables_get_a_report_too(text, model, command):
    Path("t.csv").write_text(text)
    outcome = command("fit t.csv -t y --effort fast --epochs 5 --series none --model", model)
    assert outcome.status == 0, outcome.err
    assert re.findall("<h2>(.*)</h2>", Path("t.html").read_text()) == SECTIONS

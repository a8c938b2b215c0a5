import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from neurofit import load
from neurofit.fitting import checkpoint

FIT = "fit sales.csv -t y --no-report --json"


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def sales_csv(sales, command):
    sales[:4000].to_csv("sales.csv", index=False)


@pytest.fixture
def dying(monkeypatch):
    """Saves at every chance, and with `dying(n)` ends the job at once after n more saves."""
    left, offer = [float("inf")], checkpoint.Checkpoint.offer

    def offer_and_die(self, *arguments):
        if left[0] <= 0:
            raise Killed
        self.due, left[0] = 0, left[0] - 1
        offer(self, *arguments)

    monkeypatch.setattr(checkpoint.Checkpoint, "offer", offer_and_die)
    return lambda n_saves: left.__setitem__(0, n_saves)


def same_models(one, other, rows):
    one, other = load(one), load(other)
    assert_array_equal(one.predict_interval(rows), other.predict_interval(rows))
    assert one.history_ == other.history_ and one.summary() == other.summary()


@pytest.mark.usefixtures("small_sample", "small_blocks")
@pytest.mark.parametrize(
    "options",
    [
        "--effort fast --epochs 4",
        "--effort fast --epochs 2 --model network --chunk-rows 900",
        "--model network --solver adam --hidden 8 --early-stopping --n-iter-no-change 2 "
        "--learning-rate 0.1",
        "--model neuron --solver mbgd --learning-rate 0.05",
        "--model neuron --loss huber",
    ],
    ids=["default", "streamed", "patience", "until settled", "lbfgs"],
)
def test_a_job_that_is_killed_again_and_again_ends_the_same(options, dying, command, sales):
    unbroken, n_deaths = command(f"{FIT} {options} --out unbroken").json, 0
    while not Path("resumed").exists():
        dying(7)
        try:
            resumed = command(f"{FIT} {options} --out resumed --checkpoint state")
        except Killed:
            n_deaths += 1
            assert n_deaths < 40
    assert n_deaths and "Resuming" in resumed.err and not Path("state").exists()
    assert resumed.json["test"] == unbroken["test"]
    same_models("resumed", "unbroken", sales)


def test_a_real_kill(command, sales):
    fit = f"{FIT} --model network --solver adam --epochs 40 --early-stopping --n-iter-no-change 40"
    # It saves at every chance, and hangs at its twentieth, so that the kill comes in mid-run.
    program = """if True:
        import threading
        from neurofit.cli.app import main
        from neurofit.fitting.checkpoint import Checkpoint
        offer, offers = Checkpoint.offer, iter(range(20))
        def offer_or_hang(self, *arguments):
            if next(offers, None) is None:
                print("hanging", flush=True), threading.Event().wait()
            self.due = 0
            offer(self, *arguments)
        Checkpoint.offer = offer_or_hang
        main()
    """
    resumable = f"{fit} --checkpoint state --log log --out resumed"
    with subprocess.Popen(
        [sys.executable, "-c", program, *resumable.split()], stdout=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().strip() == b"hanging"
        process.kill()
    assert "other options" in command(f"{resumable} --seed 1").err
    assert command(resumable).json["test"] == command(f"{fit} --out unbroken").json["test"]
    same_models("resumed", "unbroken", sales)
    epochs = [line.split(",")[1] for line in Path("log").read_text().splitlines()[1:]]
    assert epochs == list(map(str, range(1, 41)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: Path("sales.csv").write_text(Path("sales.csv").read_text()[:-5]), "other data"),
        (lambda: Path("state").write_text("my notes"), "not a neurofit checkpoint"),
    ],
)
def test_a_checkpoint_of_something_else_is_left_alone(change, message, dying, command):
    fit = f"{FIT} --model neuron --solver mbgd --checkpoint state"
    dying(2)
    with pytest.raises(Killed):
        command(fit)
    change()
    before, outcome = Path("state").read_bytes(), command(fit)
    assert outcome.status == 2 and message in outcome.err and Path("state").read_bytes() == before

"""What an estimator's `evaluate` returns."""

from neurofit.evaluation.assessment import Assessment
from neurofit.evaluation.assessment_text import assessment_lines
from neurofit.wording import printable


class Evaluation(dict[str, float]):
    """`mse`, `rmse`, `mae` and `r2`. `targets` has all that `neurofit evaluate` finds for each
    target, and `text` is what it prints."""

    def __init__(self, found: Assessment) -> None:
        super().__init__(found.figures)
        self.targets = found.targets
        self.text = "\n".join(map(printable, assessment_lines(found)))

"""Half the Tweedie deviance, for sums of claims: often zero, and otherwise skewed."""

from dataclasses import dataclass

from neurofit.engine.nn.deviance import Deviance


@dataclass(frozen=True)
class Tweedie(Deviance):
    metric = "Tweedie deviance"
    power: float = 1.5

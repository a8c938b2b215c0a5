"""Half the Poisson deviance, which predicts a count's mean."""

from neurofit.engine.nn.deviance import Deviance


class Poisson(Deviance):
    metric = "Poisson deviance"
    power = 1.0
    has_dispersion = False

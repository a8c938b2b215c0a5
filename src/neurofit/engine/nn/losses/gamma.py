"""Half the gamma deviance, for positive amounts whose errors are in proportion to their size."""

from neurofit.engine.nn.deviance import Deviance


class Gamma(Deviance):
    metric = "gamma deviance"
    power = 2.0

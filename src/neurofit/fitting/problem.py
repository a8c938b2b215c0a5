"""What one fit has to work with."""

from dataclasses import dataclass

from neurofit.data.dataset import Dataset
from neurofit.model.model import Model
from neurofit.model.target import Target
from neurofit.settings import Settings
from neurofit.tables.encoding.encoder import Encoder

from .plan import Method


@dataclass(frozen=True)
class Problem:
    method: Method
    encoder: Encoder
    target: Target
    data: Dataset
    validation: Dataset | None
    previous: Model | None  # the model that is being trained further

    @property
    def settings(self) -> Settings:
        return self.method.settings

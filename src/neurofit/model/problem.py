"""What one fit has to work with."""

from dataclasses import dataclass

from ..settings import Settings
from ..tables.encoder import Encoder
from .dataset import Dataset
from .method import Method
from .model import Model
from .target import Target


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

"""A neuron's terms: its features, with a label's effects spelled out level by level."""

from typing import NamedTuple

import numpy as np

from neurofit.tables.encoding.encoder import EFFECT

from .model import Model


class Terms(NamedTuple):
    names: list[str]
    coefficients: np.ndarray  # terms × targets
    features: np.ndarray  # the one that each term comes from


def terms_of(model: Model) -> Terms:
    assert model.equation is not None
    encoder, weights = model.encoder, model.equation.coefficients
    if not encoder.has_effects:
        return Terms(encoder.feature_names(), weights, np.arange(len(weights)))
    (features, pool, _), names, rows, places = encoder.plan, [], [], []
    for place, (name, feature) in enumerate(zip(encoder.feature_names(), features, strict=True)):
        own_names, own = [name], weights[place : place + 1]
        if feature["operation"] == EFFECT:
            if feature["level"]:
                continue  # the first target's feature speaks for those that follow it
            span = slice(place, place + len(model.target.names))
            effects = [pool[one["start"] :][: one["length"]] for one in features[span]]
            levels = encoder.sources[feature["source"]].levels
            own_names = [*(f"{name} = {level}" for level in levels), f"{name} is missing"]
            own = np.transpose(effects) @ weights[span]
            if not own[-1].any():
                own_names, own = own_names[:-1], own[:-1]
        names += own_names
        rows.append(own)
        places += [place] * len(own)
    return Terms(names, np.concatenate(rows), np.array(places))

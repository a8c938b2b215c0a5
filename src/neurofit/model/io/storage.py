"""The model file: tensors in safetensors, and all else as JSON in its metadata. Never pickle."""

import json
import os
from dataclasses import asdict, is_dataclass, replace
from typing import Any, get_args

import numpy as np

from neurofit.engine.least_squares.qr import QRFactor
from neurofit.engine.nn.layout import Embedding, all_views
from neurofit.engine.nn.limits import checked_sizes, count_weights
from neurofit.engine.nn.network import Network
from neurofit.engine.training.member_view import LogTransform, MemberView
from neurofit.engine.training.trainer import OptimizerState
from neurofit.errors import NeurofitError
from neurofit.findings import Finding
from neurofit.model.member import Member, MemberConfig
from neurofit.model.model import Model, TrainingState
from neurofit.settings import SETTINGS_BY_KIND, Settings
from neurofit.tables.column import Column
from neurofit.tables.encoding.calendar import CalendarPart
from neurofit.tables.encoding.codes import Codes
from neurofit.tables.encoding.encoder import FEATURE, Encoder, FeaturePlan
from neurofit.tables.encoding.imputer import Imputer
from neurofit.tables.encoding.products import Product
from neurofit.tables.encoding.words import Words

from .migrations import migrated
from .tensor_file import Format, Tensors
from .validation import annotations_of, check_consistent, require

FORMAT_VERSION = 2
SUFFIX = ".neurofit"
_PLAIN_FIELDS: tuple[str, ...] = (
    "solver",
    "matching",
    "floor",
    "ceiling",
    "n_rows",
    "alpha",
    "kept_epoch",
    "learning_rate",
)
_PLAIN_FIELDS += ("weight_name", "group_name", "tested_errors")
_RECORDS = ("target", "rules", "intervals", "equation", "forecaster", "exposure", "summary")

MODEL_FILE = Format("neurofit", FORMAT_VERSION, "model")


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    tensors: Tensors = {}
    MODEL_FILE.write(path, json.dumps(_without_arrays(_describe(model), "model", tensors)), tensors)


def load_model(path: str | os.PathLike[str]) -> Model:
    description, tensors, version = MODEL_FILE.read(path)
    try:
        model = _rebuild(migrated(_with_arrays(json.loads(description), tensors), version))
        check_consistent(model)
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        raise NeurofitError(f"{path} is not a valid neurofit model ({error}).") from error
    return model


def _without_arrays(value: Any, path: str, tensors: Tensors) -> Any:
    """Move each array into `tensors`, under its path, and leave that path in its place."""
    if isinstance(value, np.ndarray):
        tensors[path] = value
        return {"tensor": path}
    if isinstance(value, dict):
        return {key: _without_arrays(item, f"{path}.{key}", tensors) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_arrays(item, f"{path}.{i}", tensors) for i, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _with_arrays(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, dict):
        if len(value) == 1 and isinstance(value.get("tensor"), str):
            return tensors[value["tensor"]]
        return {key: _with_arrays(item, tensors) for key, item in value.items()}
    return (
        tuple(_with_arrays(item, tensors) for item in value) if isinstance(value, list) else value
    )


def _describe(model: Model) -> dict[str, Any]:
    model = replace(model, summary=model.summary and model.training_summary())
    encoder, plan = model.encoder, model.encoder.plan
    return {
        "kind": model.settings.kind,
        "settings": _describe_settings(model.settings),
        **{name: getattr(model, name) for name in _PLAIN_FIELDS},
        "columns": list(map(asdict, encoder.columns)),
        "calendar": list(map(asdict, encoder.calendar)),
        "ranges": encoder.ranges,
        "imputer": encoder.imputer and asdict(encoder.imputer),
        "codes": list(map(asdict, encoder.codes)),
        "words": list(map(asdict, encoder.words)),
        "products": list(map(asdict, encoder.products)),
        "corrector": model.corrector and _describe(model.corrector),
        "features": {name: plan.features[name] for name in FEATURE.names or ()},
        "pool": plan.pool,
        "softened": plan.softened,
        "members": list(map(_describe_member, model.members, model.state.optimizers, strict=True)),
        "history": {name: np.array(values) for name, values in model.history.items()},
        "findings": list(map(asdict, model.findings)),
        **{name: (record := getattr(model, name)) and asdict(record) for name in _RECORDS},
        "n_folds": model.state.n_folds,
        "held_out_from": model.state.held_out_from,
        "factors": list(map(asdict, model.state.factors)),
    }


def _describe_settings(settings: Settings) -> dict[str, Any]:
    """A callback, a generator and starting weights are not saved."""
    values: dict[str, Any] = settings.as_dict() | {"callback": None}
    if not isinstance(values["init"], str):
        values["init"] = "auto"
        if values.get("embedding") == "auto":
            values["embedding"] = None  # given weights meant no embedding
    if not isinstance(values["random_state"], int | np.integer):
        values["random_state"] = None
    for name in ("hidden_layer_sizes", "monotonic_cst"):
        if hasattr(given := values.get(name, 0), "keys"):
            values[name] = {str(key): int(value) for key, value in values[name].items()}
        elif np.ndim(given):
            values[name] = np.array(given).tolist()
    return values


def _describe_member(member: Member, optimizer: OptimizerState) -> dict[str, Any]:
    network = member.network

    def packed(flat: np.ndarray) -> np.ndarray:
        return np.concatenate([view.ravel() for view in all_views(network.net, flat)])

    return {
        "share": member.share,
        "config": asdict(member.config),
        **asdict(member.view),
        "sizes": network.sizes,
        "activation": network.activation,
        "output_activation": network.output_activation,
        "embedding": network.embedding and asdict(network.embedding),
        "parameters": packed(network.net.parameters),
        "moments": [packed(moment) for moment in optimizer.moments if len(moment)],
        "seed": optimizer.seed,
        "epoch": optimizer.epoch,
        "step": optimizer.step,
    }


def _rebuild(saved: dict[str, Any]) -> Model:
    features = np.zeros(len(saved["features"]["source"]), FEATURE)
    for name in FEATURE.names or ():
        features[name] = saved["features"][name]
    encoder = Encoder(
        _record(Column, saved["columns"]),
        _record(CalendarPart, saved["calendar"]),
        FeaturePlan(features, np.array(saved["pool"], float), bool(saved["softened"])),
        saved["ranges"],
        _record(Imputer, saved["imputer"]),
        _record(Codes, saved["codes"]),
        _record(Words, saved["words"]),
        _record(Product, saved["products"]),
    )
    members = [_rebuild_member(member, saved["alpha"]) for member in saved["members"]]
    return Model(
        settings=SETTINGS_BY_KIND[saved["kind"]](**saved["settings"]),
        encoder=encoder,
        members=tuple(member for member, _ in members),
        history={name: values.tolist() for name, values in saved["history"].items()},
        findings=[Finding(**finding) for finding in saved["findings"]],
        corrector=saved["corrector"] and _rebuild(saved["corrector"]),
        state=TrainingState(
            tuple(optimizer for _, optimizer in members),
            saved["n_folds"],
            saved["held_out_from"],
            tuple(QRFactor(**factor) for factor in saved["factors"]),
        ),
        **{name: _record(annotations_of(Model)[name], saved[name]) for name in _RECORDS},
        **{name: saved[name] for name in _PLAIN_FIELDS},
    )


def _record(kind: Any, saved: Any) -> Any:
    """The inverse of `asdict`, for a field that holds a dataclass, several of them or None."""
    record: Any = next((one for one in (kind, *get_args(kind)) if is_dataclass(one)), None)
    if record is None or saved is None:
        return saved
    if isinstance(saved, tuple):
        return tuple(_record(record, one) for one in saved)
    kinds = annotations_of(record)
    return record(**{name: _record(kinds[name], value) for name, value in saved.items()})


def _rebuild_member(saved: dict[str, Any], alpha: float) -> tuple[Member, OptimizerState]:
    embedding = _record(Embedding, saved["embedding"])
    # Check the size first, or a small file could make us allocate a huge network.
    n_entries = count_weights(checked_sizes(saved["sizes"]))
    n_entries += sum(one.slots for one in embedding.lookups) if embedding else 0
    require(n_entries <= saved["parameters"].size and len(saved["moments"]) in (0, 2), "weights")
    network = Network(
        saved["sizes"],
        saved["activation"],
        saved["output_activation"],
        alpha,
        embedding=embedding,
        dtype=saved["parameters"].dtype,
    )

    def unpack(packed: np.ndarray, flat: np.ndarray) -> np.ndarray:
        views = all_views(network.net, flat)
        ends = np.cumsum([view.size for view in views])
        for view, part in zip(views, np.split(packed, ends[:-1]), strict=True):
            view[...] = part.reshape(view.shape)
        return flat

    parameters = unpack(saved["parameters"], network.net.parameters)
    optimizer = OptimizerState(int(saved["seed"]), int(saved["epoch"]), int(saved["step"]))
    if saved["moments"]:
        optimizer.moments = np.array(
            [unpack(one, np.zeros_like(parameters)) for one in saved["moments"]]
        )
    view = MemberView(saved["features"], saved["transform"] and LogTransform(**saved["transform"]))
    return Member(network, saved["share"], MemberConfig(**saved["config"]), view), optimizer

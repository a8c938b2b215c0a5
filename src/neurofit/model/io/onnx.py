"""The whole model as an ONNX graph: encoding, networks and their weighted mean."""

import os
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from neurofit.engine.nn.activations import SILU_LOWEST_AT
from neurofit.engine.nn.embedding import knot_vectors
from neurofit.engine.nn.layout import embedding_views
from neurofit.engine.nn.network import Network
from neurofit.errors import NeurofitError, missing_extra
from neurofit.files import written_atomically
from neurofit.model.member import Member
from neurofit.model.model import Model
from neurofit.model.rule_team import RuleTeam
from neurofit.tables.column import CATEGORICAL, UNSEEN, UNUSED, Column
from neurofit.tables.encoding import encoder as operations
from neurofit.tables.encoding.calendar import PERIODS, CalendarPart
from neurofit.tables.encoding.codes import Codes
from neurofit.tables.encoding.encoder import Encoder
from neurofit.tables.encoding.imputer import MOST_WEIGHT_ON_BLANKS, Imputer
from neurofit.tables.encoding.products import Factor
from neurofit.tables.names import MISSING_MARKERS, distinct
from neurofit.wording import quoted

try:
    import onnx
    from onnx import TensorProto, helper, numpy_helper
except ImportError as error:
    raise missing_extra("Export to ONNX", "onnx") from error

_OPSETS = {"": 17, "ai.onnx.ml": 2}
_IR_VERSION = 8
_WHOLE_CYCLES = 1e6  # added to a date before 1970, to make it positive
_ACTIVATIONS = {
    "linear": "Identity",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "exp": "Exp",
}


class _Graph:
    """Collects nodes. `graph.Add(a, 1.0)` adds one and returns the name of its result."""

    def __init__(self, taken: list[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in taken))

    def __getattr__(self, operator: str) -> Any:
        def add(*operands: Any, **attributes: Any) -> str:
            names = [one if isinstance(one, str) else self._constant(one) for one in operands]
            result = f"{self.prefix}{operator}{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, names, [result], **attributes))
            return result

        return add

    def _constant(self, value: Any) -> str:
        name = f"{self.prefix}constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(value, order="C"), name))
        return name


def export(model: Model, path: str | os.PathLike[str] | None) -> onnx.ModelProto:
    """The model as ONNX, which is also written to `path` if there is one."""
    exported = _as_onnx(model)
    if path is not None:
        with written_atomically(path) as file:
            file.write(exported.SerializeToString())
    return exported


def _as_onnx(model: Model) -> onnx.ModelProto:
    if model.does_forecast:
        raise NeurofitError(
            "The model forecasts from each series' past, which ONNX cannot do. To export it, fit "
            "again with --series none, or series=None."
        )
    if texts := [model.encoder.columns[one.source].name for one in model.encoder.words]:
        raise NeurofitError(
            f"The model reads the words in {quoted(texts)}, which ONNX cannot do. To export it, "
            "fit again without them, or as plain labels: with --categorical, or as a frame's "
            "category type."
        )
    columns = {j: c for j, c in enumerate(model.encoder.columns) if c.kind != UNUSED}
    *names, output = distinct(
        [*(column.name or "unnamed" for column in columns.values()), "prediction"]
    )
    graph = _Graph(names)
    precision = helper.np_dtype_to_tensor_dtype(model.dtype)
    sources = {
        j: _read(graph, name, column)
        for name, (j, column) in zip(names, columns.items(), strict=True)
    }
    if model.encoder.imputer:
        sources |= _filled(graph, model.encoder.imputer, sources)
    for number, part in enumerate(model.encoder.calendar, len(model.encoder.columns)):
        sources[number] = _calendar(graph, sources[part.source], part)
    n_earlier = len(model.encoder.columns) + len(model.encoder.calendar)
    for number, codes in enumerate(model.encoder.codes, n_earlier):
        sources[number] = _coded(graph, sources[codes.source], codes)
    for number, product in enumerate(model.encoder.products, n_earlier + len(model.encoder.codes)):
        factors = (
            _factor(graph, sources[one.source], one, columns[one.source]) for one in product.factors
        )
        sources[number] = reduce(graph.Mul, factors)
    direct, looked_up = _features(graph, model.encoder, sources, precision)

    total: Any = model.target.centre
    unit = model.target.unit
    of_rules = model.rules.share if model.rules else 0.0
    for member in model.active_members:
        outputs = _member(graph, member, direct, looked_up)
        total = graph.Add(total, graph.Mul(outputs, (1 - of_rules) * member.share * unit))
    if model.rules:
        outputs = _rules(graph, model.rules, direct, looked_up)
        total = graph.Add(total, graph.Mul(outputs, of_rules * unit))
    total = total if model.floor is None else graph.Max(total, model.floor)
    total = total if model.ceiling is None else graph.Min(total, model.ceiling)
    if exposure := model.exposure:
        own = sources[exposure.place]
        total = graph.Mul(total, graph.Where(graph.IsNaN(own), exposure.usual, own))
    shape: list[Any] = ["rows"] if model.target.is_vector else ["rows", len(model.target.names)]
    graph.Reshape(total, [-1, *shape[1:]])
    graph.nodes[-1].output[0] = output

    kinds = [
        TensorProto.STRING if c.kind == CATEGORICAL else TensorProto.DOUBLE
        for c in columns.values()
    ]
    inputs = [
        helper.make_tensor_value_info(name, kind, ["rows"])
        for name, kind in zip(names, kinds, strict=True)
    ]
    result = helper.make_tensor_value_info(output, TensorProto.DOUBLE, shape)
    return helper.make_model(
        helper.make_graph(graph.nodes, "neurofit", inputs, [result], graph.constants),
        producer_name="neurofit",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
    )


def _read(graph: _Graph, name: str, column: Column) -> str:
    """A number as rows × 1. A label as its code, then one for missing and one for unseen."""
    if column.kind != CATEGORICAL:
        x = graph.Unsqueeze(name, [1])
        for code in column.missing_codes:
            x = graph.Where(graph.Equal(x, float(code)), np.nan, x)
        return x
    missing = len(column.levels)
    known = {*column.levels, *dict(column.spellings), *column.missing_words, *MISSING_MARKERS}
    changes = str, str.lower, str.upper, str.title, str.capitalize
    spellings = sorted({change(text) for text in known for change in changes} | {"NaN", "NaT"})
    codes = {
        text: missing if np.isnan(code) else int(code)
        for text in spellings
        if (code := column.code_of(text)) != UNSEEN
    }
    return graph.LabelEncoder(
        name,
        domain="ai.onnx.ml",
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=missing + 1,
    )


def _calendar(graph: _Graph, days: str, part: CalendarPart) -> str:
    if part.part.startswith(("sin", "cos")):
        wave, period = part.part.split()
        cycles = graph.Div(days, PERIODS[period])
        for start, length in part.gaps:
            into = graph.Mod(graph.Add(cycles, _WHOLE_CYCLES - start), 1.0, fmod=1)
            back = graph.Where(graph.Greater(into, length / 2), graph.Sub(into, length), into)
            cycles = graph.Where(graph.Less(into, length), graph.Sub(cycles, back), cycles)
        phase = np.pi / 2 if wave == "cos" else 0.0
        return graph.Sin(graph.Add(graph.Mul(cycles, 2 * np.pi), phase))
    days, weeks_back = graph.Squeeze(days, [1]), 7e5  # positive, so that casting rounds down
    is_missing = graph.IsNaN(days)
    day = graph.Cast(
        graph.Add(graph.Where(is_missing, 0.0, days), weeks_back), to=TensorProto.INT64
    )
    if part.part == "weekday":
        return graph.Where(is_missing, 7, graph.Mod(graph.Add(day, 3), 7))
    day = graph.Sub(day, int(weeks_back + part.first_day))
    is_unseen = graph.Or(graph.Less(day, 0), graph.GreaterOrEqual(day, part.n_days))
    return graph.Where(is_missing, part.n_days, graph.Where(is_unseen, part.n_days + 1, day))


def _coded(graph: _Graph, numbers: str, codes: Codes) -> str:
    x, missing = graph.Squeeze(numbers, [1]), len(codes.known)
    place = graph.LabelEncoder(
        graph.Cast(x, to=TensorProto.INT64),
        domain="ai.onnx.ml",
        keys_int64s=codes.known.astype(np.int64).tolist(),
        values_int64s=list(range(missing)),
        default_int64=missing + 1,
    )
    is_known = graph.Equal(graph.Gather(np.r_[codes.known, np.nan, np.nan], place), x)
    return graph.Where(graph.IsNaN(x), missing, graph.Where(is_known, place, missing + 1))


def _factor(graph: _Graph, x: str, factor: Factor, column: Column) -> str:
    if factor.level is not None:
        codes = np.r_[: len(column.levels), np.nan, UNSEEN][:, np.newaxis]
        return graph.Gather(replace(factor, source=0).values(codes)[:, np.newaxis], x)
    x = graph.Where(graph.Less(x, float(factor.floor)), float(factor.floor), x)
    return graph.Pow(graph.Log(x) if factor.is_log else x, float(factor.power))


def _filled(graph: _Graph, imputer: Imputer, sources: dict[int, str]) -> dict[int, str]:
    X = graph.Concat(*(sources[place] for place in imputer.sources.tolist()), axis=1)
    is_blank = graph.IsNaN(X)
    z = graph.Where(is_blank, 0.0, graph.Div(graph.Sub(X, imputer.means), imputer.deviations))
    blanks = graph.Cast(is_blank, to=TensorProto.DOUBLE)
    filled = {}
    for own, weights in zip(imputer.filled, imputer.weights.T[..., np.newaxis], strict=True):
        guess = graph.Add(graph.MatMul(z, weights * imputer.deviations[own]), imputer.means[own])
        is_unsure = graph.Greater(graph.MatMul(blanks, np.abs(weights)), MOST_WEIGHT_ON_BLANKS)
        x = sources[place := int(imputer.sources[own])]
        filled[place] = graph.Where(graph.IsNaN(x), graph.Where(is_unsure, x, guess), x)
    return filled


def _features(
    graph: _Graph, encoder: Encoder, sources: dict[int, str], precision: int
) -> tuple[str | None, dict[int, str]]:
    """The direct features as one matrix, and for each looked-up feature its slots or ramps."""
    features, pool, softened = encoder.plan
    values: list[str] = []
    direct, looked_up = [], {}
    for place, (source, operation, _, start, length, centre, factor, fill) in enumerate(
        features.tolist()
    ):
        x, own = sources.get(source), pool[start : start + length]
        if operation != operations.PROJECTION and encoder.sources[source].kind == CATEGORICAL:
            per_code = encoder.of_each_label(place)
            if operation == operations.SLOT:
                looked_up[place] = graph.Gather(per_code.astype(np.int64), x)
            else:
                direct.append(graph.Gather(per_code[:, np.newaxis], x))
            continue
        if operation == operations.PROJECTION:
            made = graph.MatMul(graph.Concat(*values, axis=1), own[:, np.newaxis])
        elif operation == operations.IS_MISSING:
            made = graph.Cast(graph.IsNaN(x), to=TensorProto.DOUBLE)
        else:
            made = graph.Where(graph.IsNaN(x), fill, x)
        if operation == operations.POSITION:  # how far x has come along each gap between knots
            ramps = graph.Clip(graph.Div(graph.Sub(made, own[:-1]), np.diff(own)), 0.0, 1.0)
            looked_up[place] = graph.Cast(ramps, to=precision)
            continue
        made = graph.Mul(graph.Sub(made, centre), factor)
        if operation == operations.VALUE:
            values.append(made)
        if softened and operation != operations.IS_MISSING:
            made = graph.Clip(made, -1e6, 1e6)
            made = graph.Div(
                made, graph.Pow(graph.Add(graph.Pow(graph.Div(made, 4.0), 4.0), 1.0), 0.25)
            )
        direct.append(made)
    return graph.Cast(graph.Concat(*direct, axis=1), to=precision) if direct else None, looked_up


def _member(graph: _Graph, member: Member, direct: str | None, looked_up: dict[int, str]) -> str:
    if (features := member.view.features) is not None:
        own_direct = [place for place in features.tolist() if place not in looked_up]
        direct = graph.Gather(direct, own_direct, axis=1) if own_direct else None
        looked_up = {
            own: looked_up[place] for own, place in enumerate(features) if place in looked_up
        }
    outputs = graph.Cast(_network(graph, member.network, direct, looked_up), to=TensorProto.DOUBLE)
    if transform := member.view.transform:
        logs = graph.Add(graph.Mul(outputs, transform.unit), transform.centre)
        grown = graph.Exp(graph.Min(logs, transform.ceiling))
        outputs = graph.Sub(graph.Mul(grown, transform.factor), transform.shift)
    return outputs


def _rules(graph: _Graph, team: RuleTeam, direct: str | None, looked_up: dict[int, str]) -> str:
    slots = [graph.Unsqueeze(looked_up[j], [1]) for j in team.labels.tolist()]
    outputs = []
    features = [*filter(None, [direct]), *(graph.Cast(one, to=TensorProto.FLOAT) for one in slots)]
    for member in team.members:
        rules = member.rules
        nodes = np.arange(len(member.rules.values))
        trees = rules.roots.searchsorted(nodes, "right") - 1
        is_leaf = rules.steps == 0
        own = nodes - rules.roots[trees]
        children = own + rules.steps
        summed = graph.TreeEnsembleRegressor(
            graph.Concat(
                *features, *map(graph.Gather, member.label_means, slots, strict=True), axis=1
            ),
            domain="ai.onnx.ml",
            n_targets=1,
            base_values=[member.start],
            nodes_treeids=trees.tolist(),
            nodes_nodeids=own.tolist(),
            nodes_modes=np.where(is_leaf, "LEAF", "BRANCH_LEQ").tolist(),
            nodes_featureids=rules.inputs.tolist(),
            nodes_values=rules.values.tolist(),
            nodes_truenodeids=np.where(is_leaf, 0, children).tolist(),
            nodes_falsenodeids=np.where(is_leaf, 0, children + 1).tolist(),
            target_treeids=trees[is_leaf].tolist(),
            target_nodeids=own[is_leaf].tolist(),
            target_ids=[0] * int(is_leaf.sum()),
            target_weights=rules.values[is_leaf].tolist(),
        )
        outputs.append(getattr(graph, _ACTIVATIONS[team.link or "linear"])(summed))
    return graph.Cast(graph.Mean(*outputs), to=TensorProto.DOUBLE)


def _network(graph: _Graph, network: Network, direct: str | None, looked_up: dict[int, str]) -> str:
    net, signal = network.net, direct
    if network.embedding:
        parts = [graph.Mul(direct, embedding_views(net, net.parameters)[0])] if direct else []
        for lookup, table in zip(network.embedding.lookups, knot_vectors(net), strict=True):
            where = looked_up[lookup.column]
            if lookup.ordered:
                parts.append(graph.Add(graph.MatMul(where, np.diff(table, axis=0)), table[0]))
            else:
                parts.append(graph.Gather(table, where))
        signal = graph.Concat(*parts, axis=1)
    for weights, biases, name in zip(
        network.weights, network.biases, network.layer_activations, strict=True
    ):
        sums = graph.Add(graph.MatMul(signal, weights.T), biases)
        if name == "rising_silu":
            sums = graph.Max(sums, np.array(SILU_LOWEST_AT, weights.dtype))
            name = "silu"
        signal = (
            graph.Mul(sums, graph.Sigmoid(sums))
            if name == "silu"
            else getattr(graph, _ACTIVATIONS[name])(sums)
        )
    return str(signal)

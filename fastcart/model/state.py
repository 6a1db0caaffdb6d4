"""Saved models: one versioned state, which files and pickles both carry.

The state holds the chosen tree and nothing of the larger one that it was cut from, whose small
leaves describe single training rows. docs/model-format.md defines it.
"""

import os
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from .._types import Array
from ..data.schema import Feature, Schema
from ..estimators.protocol import Estimator, parameter_defaults
from ..pruning.path import PATH, PruningSequence
from ..tree.nodes import LinearModels, Questions, Tree
from .checks import PATH_FIELDS, check_model, checked_arrays, require
from .container import VERSION, can_write, check_version, read_state, write_state
from .fitted import Model

_ESTIMATORS = ("CARTClassifier", "CARTRegressor", "ModelTreeRegressor")
#: What malformed state can raise while it is taken apart.
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def save(estimator: Estimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to one file. A failure leaves any earlier file as it was."""
    model = estimator._fitted()
    kind = next(cls for cls in type(estimator).__mro__ if cls in _estimator_classes().values())
    for labels in model.classes or ():
        if not can_write(labels):
            raise TypeError(
                f"Class labels such as {labels[0]!r} cannot be saved. Fit with labels that are "
                "text, numbers, booleans or dates."
            )
    parameters = {name: getattr(estimator, name) for name in parameter_defaults(kind)}
    # Folds describe the training rows, and a directory the machine that they were on.
    parameters.pop("work_dir", None)
    if not isinstance(parameters["cv"], int | np.integer):
        del parameters["cv"]
    state = {
        "estimator": kind.__name__,
        "parameters": {name: value for name, value in parameters.items() if can_write(value)},
        "model": _model_state(model),
    }
    write_state(state, path)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator that `save` wrote. Nothing in the file is run, and all is checked."""
    try:
        state = read_state(path)
        kind = _estimator_classes().get(state["estimator"])
        if kind is None:
            raise ValueError("it names an unknown estimator")
        estimator = kind(**state["parameters"])
        estimator._model = _model_from(state["model"], estimator)
    except _MALFORMED as error:
        raise ValueError(f"Cannot load {os.fspath(path)!r}: {_reason(error)}.") from error
    return estimator


def to_state(estimator: Estimator) -> dict[str, Any]:
    """Return what a pickle of an estimator holds. Its parameters are kept as they are."""
    attributes = dict(vars(estimator))
    model = attributes.pop("_model", None)
    if model is not None and isinstance(attributes["cv"], Iterator):
        attributes["cv"] = []  # what fit left of it
    return {
        "version": VERSION,
        "parameters": attributes,
        "model": None if model is None else _model_state(model),
    }


def restore(estimator: Estimator, state: dict[str, Any]) -> None:
    """Fill a blank estimator from `to_state`'s result."""
    try:
        check_version(state["version"])
        vars(estimator).update(parameter_defaults(type(estimator)) | state["parameters"])
        if state["model"] is not None:
            estimator._model = _model_from(state["model"], estimator)
    except _MALFORMED as error:
        raise ValueError(
            f"Cannot restore a {type(estimator).__name__}: {_reason(error)}."
        ) from error


def _reason(error: Exception) -> str:
    if type(error) is ValueError:
        return str(error)
    return f"it is malformed ({type(error).__name__}: {str(error)[:200]})"


def _estimator_classes() -> dict[str, type[Estimator]]:
    import fastcart  # The estimators import this module.

    return {name: getattr(fastcart, name) for name in _ESTIMATORS}


def _model_state(model: Model) -> dict[str, Any]:
    tree, sequence = model.tree, model.sequence
    arrays = _arrays_of(tree, "tree") | _arrays_of(tree.questions, "questions")
    if tree.linear is not None:
        arrays |= _arrays_of(tree.linear, "linear")
    if model.costs is not None:
        arrays["costs.matrix"] = model.costs
    if sequence is not None:
        if sequence.tree.n_leaves > tree.n_leaves:
            # By size, because alphas can overflow or underflow into ties.
            sequence = sequence.within(int(np.argmax(sequence.path["n_leaves"] == tree.n_leaves)))
        arrays["pruning.step"] = sequence.step
        arrays |= {f"pruning.{name}": sequence.path[name] for name in PATH_FIELDS}
    used = set(tree.used_features.tolist())
    return {
        "features": [
            _feature_state(feature, index in used)
            for index, feature in enumerate(model.schema.features)
        ],
        "named": model.schema.named,
        "targets": list(model.target_names),
        "classes": None if model.classes is None else list(model.classes),
        "alpha": None if model.alpha is None else float(model.alpha),
        "arrays": arrays,
    }


def _feature_state(feature: Feature, used: bool) -> dict[str, Any]:
    # The levels of a column that the tree never asks about may be people's names.
    levels = feature.categories if used or feature.kind == "boolean" else ()
    return {
        "name": feature.name,
        "kind": feature.kind,
        "levels": list(levels),
        "time_zone": feature.time_zone,
    }


def _feature_from(levels: list[Any], **others: Any) -> Feature:
    return Feature(categories=tuple(levels), **others)


def _arrays_of(record: Tree | Questions | LinearModels, group: str) -> dict[str, Array]:
    values = {f"{group}.{field.name}": getattr(record, field.name) for field in fields(record)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def _model_from(state: dict[str, Any], estimator: Estimator) -> Model:
    groups = checked_arrays(state["arrays"])
    linear = LinearModels(**groups["linear"]) if "linear" in groups else None
    tree = Tree(**groups["tree"], questions=Questions(**groups["questions"]), linear=linear)
    schema = Schema(tuple(_feature_from(**saved) for saved in state["features"]), state["named"])
    model = Model(
        schema=schema,
        tree=tree,
        classes=None if state["classes"] is None else tuple(map(np.copy, state["classes"])),
        costs=groups["costs"]["matrix"] if "costs" in groups else None,
        target_names=tuple(state["targets"]),
        sequence=_sequence_from(groups["pruning"], tree) if "pruning" in groups else None,
        alpha=state["alpha"],
    )
    classifies = estimator._estimator_type == "classifier"
    require(classifies == (model.classes is not None), "its classes do not suit the estimator")
    check_model(model)
    return model


def _sequence_from(arrays: dict[str, Array], tree: Tree) -> PruningSequence:
    path = np.empty(len(arrays["alpha"]), PATH)
    for name in PATH_FIELDS:
        path[name] = arrays[name]
    return PruningSequence(tree=tree, step=arrays["step"], path=path)

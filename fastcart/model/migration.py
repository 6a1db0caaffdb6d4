"""Turn the state of a format 1 file or pickle into that of the present format."""

from collections.abc import Collection

import numpy as np

from .._types import Array
from .container import VERSION, State

_RENAMED = {
    "levels": "categories",
    "tree.value": "leaves.value",
    "questions.credit": "questions.importance",
    "questions.level_start": "questions.category_start",
    "questions.level_code": "questions.category_code",
    "questions.level_left": "questions.category_left",
    "linear.level": "linear.at_centre",
}


def upgraded(state: State) -> State:
    """Return a state in the present format.

    Format 1 did not record how the tree was fitted, so that is read from the saved parameters.
    """
    if state["version"] == VERSION or state["model"] is None:
        return state
    parameters, model = state["parameters"], state["model"]
    arrays = _renamed(model["arrays"])
    if _is_constrained(parameters.get("monotonic_cst")):
        # Only the clipped values were saved, and any but the root's may have been moved.
        arrays["tree.observed"] = np.array(arrays["leaves.value"])
        arrays["tree.observed"][1:] = np.nan
    criterion = "squared_error" if model["classes"] is None else "gini"
    added = {
        "shrinkage": 0.0,
        "criterion": parameters.get("criterion", criterion),
        "weighted": parameters.get("class_weight") is not None or _shows_weights(arrays),
        "features": [_renamed(feature) for feature in model["features"]],
        "arrays": arrays,
    }
    return state | {"version": VERSION, "model": model | added}


def implied_parameters(version: int, names: Collection[str]) -> State:
    """Return the values of those named parameters that a format's estimators did not have."""
    return {"shrinkage": 0} if version == 1 and "shrinkage" in names else {}


def _renamed(state: State) -> State:
    return {_RENAMED.get(name, name): item for name, item in state.items()}


def _is_constrained(directions: object) -> bool:
    values = list(directions.values()) if isinstance(directions, dict) else directions
    return bool(np.asarray(values).any())


def _shows_weights(arrays: dict[str, Array]) -> bool:
    rows, weights = arrays["tree.n_node_samples"], arrays["tree.weighted_n_node_samples"]
    return not np.allclose(weights, rows, rtol=1e-9, atol=0)

"""Exact CART decision trees and model trees for large data."""

from os import PathLike
from typing import Any

from .estimators import CARTClassifier, CARTRegressor, ModelTreeRegressor, storage

__all__ = ["CARTClassifier", "CARTRegressor", "ModelTreeRegressor", "load"]
__version__ = "0.1.0"


def load(path: str | PathLike[str]) -> Any:
    """Return the fitted estimator that its ``save`` method wrote to a file."""
    return storage.load(path, (CARTClassifier, CARTRegressor, ModelTreeRegressor))

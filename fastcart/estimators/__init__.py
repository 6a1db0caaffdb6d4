"""The public estimators. Pickles look their classes up in this module."""

from .public import CARTClassifier, CARTRegressor, ModelTreeRegressor

__all__ = ["CARTClassifier", "CARTRegressor", "ModelTreeRegressor"]

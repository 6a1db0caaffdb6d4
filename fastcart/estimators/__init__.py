"""The public estimators. Pickles look their classes up in this module."""

from .classifier import CARTClassifier
from .model_tree import ModelTreeRegressor
from .regressor import CARTRegressor

__all__ = ["CARTClassifier", "CARTRegressor", "ModelTreeRegressor"]

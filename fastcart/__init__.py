"""Exact CART decision trees and model trees for large data.

Start with ``help(CARTClassifier)``, ``help(CARTRegressor)`` or ``help(ModelTreeRegressor)``.
"""

from .estimators import CARTClassifier, CARTRegressor, ModelTreeRegressor, load

__all__ = ["CARTClassifier", "CARTRegressor", "ModelTreeRegressor", "load"]
__version__ = "0.1.0"

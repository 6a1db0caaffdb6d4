"""Check an installed fastcart in an environment that holds nothing else that it could use."""

import sys
from importlib import metadata

import numpy as np

import fastcart

assert fastcart.__file__.startswith(sys.prefix), fastcart.__file__
installed = {distribution.name.lower() for distribution in metadata.distributions()}
assert installed == {"fastcart", "narwhals", "numpy", "psutil"}, installed

X = np.random.default_rng(0).normal(size=(500, 3))
y = (X[:, 1] > 0).astype(int)
for kind in (fastcart.CARTClassifier, fastcart.CARTRegressor, fastcart.ModelTreeRegressor):
    model = kind().fit(X, y)
    assert model.score(X, y) > 0.95
    assert "x1" in model.to_text()
    assert "x1" in model.to_html()

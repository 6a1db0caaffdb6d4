import os
import zlib

import cases
import numpy as np
import pytest

os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="draw other data for the property tests")


@pytest.fixture
def rng(request):
    """A generator that differs between tests and is the same on every run of one."""
    seed = request.config.getoption("--seed")
    return np.random.default_rng([seed, zlib.crc32(request.node.name.encode())])


@pytest.fixture(params=cases.RECIPES)
def case(request):
    """Each of the fitted models that every view and export is tried on."""
    return cases.fitted(request.param, request.config.getoption("--seed"))

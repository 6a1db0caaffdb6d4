import warnings

import pytest

from . import cases


@pytest.fixture(autouse=True)
def unseen_labels_are_expected():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Categories not seen in fit")
        yield


@pytest.fixture(params=cases.RECIPES)
def case(request):
    return cases.fitted(request.param, request.config.getoption("--seed"))

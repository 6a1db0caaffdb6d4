"""The examples in the docstrings of the objects that the views return give what they show."""

import doctest
from importlib import import_module

import pytest

MODULES = ["explain.conditions", "explain.explanations", "explain.listing", "explain.rules"]


@pytest.mark.parametrize("name", [*MODULES, "export.sklearn"])
def test_examples(name):
    failed, attempted = doctest.testmod(import_module(f"fastcart.{name}"))
    assert attempted and not failed

"""Progress is shown for long fits, where someone is watching."""

import sys

import pytest

from fastcart import CARTClassifier
from fastcart.runtime import progress

X, y = [[0], [1], [2], [3]], [0, 1, 0, 1]


@pytest.fixture
def every_fit_is_long(monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REFRESH_SECONDS", 0)


@pytest.mark.usefixtures("every_fit_is_long")
@pytest.mark.parametrize(
    ("verbose", "place", "shown"),
    [
        (None, "pipe", False),
        (None, "terminal", True),
        (None, "notebook", True),
        (True, "pipe", True),
        (False, "terminal", False),
    ],
)
def test_where_a_long_fit_shows_progress(monkeypatch, capsys, verbose, place, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    CARTClassifier(verbose=verbose).fit(X, y)
    output, errors = capsys.readouterr()
    assert output == ""
    assert ("depth" in errors and errors.endswith("\n")) if shown else errors == ""


def test_a_short_fit_is_silent(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 3600)
    CARTClassifier(verbose=True).fit(X, y)
    assert capsys.readouterr() == ("", "")

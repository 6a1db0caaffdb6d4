"""Complete an estimator's docstring, so that each parameter and attribute is described once."""

import inspect
import re
import textwrap
from typing import NamedTuple, TypeVar

from .parameters import SHARED
from .protocol import parameter_defaults

C = TypeVar("C", bound=type)


class Entry(NamedTuple):
    """What a numpydoc section says about one name."""

    type: str
    meaning: str


def sections(docstring: str) -> dict[str, str]:
    """Return the text of a numpydoc docstring by heading. What comes first has the heading ""."""
    parts = ["", *re.split(r"^(.+)\n-{3,}\n", inspect.cleandoc(docstring), flags=re.MULTILINE)]
    return {heading: text.strip() for heading, text in zip(parts[::2], parts[1::2], strict=True)}


def entries(section: str) -> dict[str, Entry]:
    """Return the entries of a section such as Parameters, by name."""
    found = re.findall(r"^(\S.*?)(?: : (.*))?\n((?: .*\n*)+)", section, re.MULTILINE)
    return {name: Entry(kind, textwrap.dedent(text).strip()) for name, kind, text in found}


def documented(cls: C) -> C:
    """List all of an estimator's parameters, with their defaults, and all of its attributes.

    A parameter's entry is the class's own or the shared one. An attribute's is the docstring of
    its property, in the form "type: meaning".
    """
    if cls.__doc__ is None:  # Python was run with -OO.
        return cls
    own = sections(cls.__doc__)
    known = entries(sections(SHARED)["Parameters"]) | entries(own["Parameters"])
    lines = [own[""], "", "Parameters", "----------"]
    for name, default in parameter_defaults(cls).items():
        kind, meaning = known[name]
        shown = repr(default).replace("'", '"')
        lines += [f"{name} : {kind}, default={shown}", textwrap.indent(meaning, "    ")]
    lines += ["", "Attributes", "----------"]
    for name in filter(re.compile("[a-z].*_$").match, dir(cls)):
        kind, meaning = inspect.cleandoc(getattr(cls, name).__doc__).split(": ", 1)
        lines += [f"{name} : {kind}", textwrap.indent(meaning, "    ")]
    cls.__doc__ = "\n".join([*lines, "", "Examples", "--------", own["Examples"]])
    return cls

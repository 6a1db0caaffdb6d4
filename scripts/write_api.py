"""Write docs/api.md from the docstrings. A test fails while that page is out of date.

python scripts/write_api.py
"""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import fastcart
from fastcart.estimators.docstrings import Entry, entries, sections

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
CLASSES = [x for x in map(vars(fastcart).get, fastcart.__all__) if inspect.isclass(x)]
INTRODUCTION = f"""# API reference

<!-- Do not edit: `python scripts/write_api.py` writes this page from the docstrings. -->

```python
from fastcart import {", ".join(fastcart.__all__)}
```

`help()` gives the same text. All of an estimator's parameters are keywords."""


def markdown(text: str) -> str:
    text = re.sub(r"docs/(([\w-]+)\.md(#[\w-]+)?)", r"[\2.md](\1)", text)
    return text.replace("``", "`")


def table(heading: str, rows: dict[str, Entry]) -> str:
    lines = [f"| {heading} | Type | Meaning |", "|---|---|---|"]
    for name, (kind, meaning) in rows.items():
        meaning = " ".join(meaning.replace("\n- ", "<br>").split())
        lines.append(markdown(f"| `{name}` | {kind} | {meaning} |"))
    return "\n".join(lines)


def example(text: str) -> str:
    return f"```pycon\n{text}\n```"


def function(name: str, code: Callable[..., object]) -> Iterator[str]:
    """Yield the paragraphs about a function or a method."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(code).parameters.values()
        if parameter.name != "self"
    ]
    yield f"### `{name}{inspect.Signature(parameters)}`"
    for heading, text in sections(code.__doc__).items():
        if heading == "Parameters":
            yield table("Argument", entries(text))
        elif heading == "Examples":
            yield example(text)
        elif heading:
            for kind, (_, meaning) in entries(text).items():
                yield markdown(f"{heading} *{kind}*. {meaning}")
        else:
            yield markdown(text)


def members(cls: type) -> Iterator[tuple[str, str, object]]:
    """Yield the kind, name and description of each parameter, attribute and method of a class."""
    for kind in ("Parameter", "Attribute"):
        yield from ((kind, *pair) for pair in entries(sections(cls.__doc__)[f"{kind}s"]).items())
    for name, code in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            yield "Method", name, code


def paragraphs() -> Iterator[str]:
    """Yield the page. What several classes have alike is given once, under all their names."""
    owners = defaultdict(list)
    for cls in CLASSES:
        for member in members(cls):
            owners[member].append(cls)
    groups = defaultdict(lambda: defaultdict(dict))
    for (kind, name, description), classes in owners.items():
        groups[tuple(classes)][kind][name] = description

    yield INTRODUCTION
    for classes in sorted(groups, key=len):
        names = " and ".join(cls.__name__ for cls in classes)
        yield "## All estimators" if len(classes) == len(CLASSES) else f"## {names}"
        if len(classes) == 1:
            parts = sections(classes[0].__doc__)
            yield from (markdown(parts[""]), example(parts["Examples"]))
        methods = groups[classes].pop("Method", {})
        yield from (table(kind, rows) for kind, rows in groups[classes].items())
        for name, code in methods.items():
            yield from function(name, code)
    yield "## Functions"
    yield from function("load", fastcart.load)


def page() -> str:
    return "\n\n".join(paragraphs()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

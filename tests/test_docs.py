"""The Python examples of each page run, in order."""

import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.ecosystem
ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if EXAMPLE.search(text)])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = PAGES[page], {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        padding = "\n" * text.count("\n", 0, example.start(1))  # tracebacks give the page's line
        exec(compile(padding + example[1], page, "exec"), names)

"""The time of each export of a very large tree, beside one a tenth of its size."""

import io
import time
from importlib.util import find_spec

from fastcart import CARTRegressor

from . import data, report


def _picture(model: CARTRegressor) -> bytes:
    import matplotlib.pyplot as plt

    figure, file = model.plot().figure, io.BytesIO()
    figure.savefig(file)
    plt.close(figure)
    return file.getvalue()


#: Each export's name, the package that it needs, and a function that returns its output.
EXPORTS = [
    ("to_text()", "numpy", lambda model: model.to_text()),
    ("to_text(max_depth=None)", "numpy", lambda model: model.to_text(max_depth=None)),
    ("str(to_rules())", "numpy", lambda model: str(model.to_rules())),
    ("to_dot()", "numpy", lambda model: model.to_dot()),
    ("to_html()", "numpy", lambda model: model.to_html()),
    ('to_sql("postgresql")', "numpy", lambda model: model.to_sql("postgresql")),
    ("to_onnx()", "onnx", lambda model: model.to_onnx().SerializeToString()),
    (
        "to_sklearn()",
        "sklearn",
        lambda model: model.to_sklearn().tree_.__getstate__()["nodes"].data,
    ),
    ("plot(), saved", "matplotlib", _picture),
]


def main(quick: bool) -> None:
    """Print the seconds and the size of each export. Every training row is a leaf."""
    sizes = (200, 2_000) if quick else (10_000, 100_000)
    problems = [data.regression(rows) for rows in (20, *sizes)]
    warm_up, *models = (CARTRegressor(pruning=None).fit(p.X, p.y) for p in problems)
    rows = []
    for name, package, export in EXPORTS:
        if not find_spec(package):
            print(f"Skipped {name}: {package} is not installed.")
            continue
        export(warm_up)
        seconds = []
        for model in models:
            start = time.perf_counter()
            output = export(model)
            seconds.append(time.perf_counter() - start)
        rows.append([f"`{name}`", *seconds, getattr(output, "nbytes", len(output)) / 1e6])
    times = [f"{model.get_n_leaves():,} leaves (s)" for model in models]
    report.table(["Export", *times, "Larger output (MB)"], rows)

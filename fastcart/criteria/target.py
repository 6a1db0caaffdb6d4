"""What a tree is grown to predict, in the form that the criteria read."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._kernels.classes import ManyClasses, TwoClasses
from .._kernels.criterion import Criterion
from .._kernels.means import Means
from .._kernels.medians import Medians
from .._kernels.planes import Planes
from .._types import Array, Floats, Ints
from .design import Design


@dataclass(frozen=True, eq=False)
class Target:
    """A criterion and the values that it measures."""

    criterion: str
    #: ``(rows, outputs)``: int32 class indices, or float64 values.
    y: Array
    weights: Floats | None
    #: The most classes of any output; 0 for regression.
    n_classes: int = 0
    design: Design | None = None

    @cached_property
    def kernel(self) -> type[Criterion]:
        """The class that implements the criterion."""
        if self.n_classes:
            return TwoClasses if (self.n_classes, self.y.shape[1]) == (2, 1) else ManyClasses
        return {"absolute_error": Medians, "linear": Planes}.get(self.criterion, Means)

    @property
    def skips_zeros(self) -> bool:
        """Whether a scan of a sparse column takes no time for the rows that it does not list."""
        return self.kernel not in (Medians, Planes)

    @property
    def effort(self) -> int:
        """Roughly how many nanoseconds a scan takes per row, for sizing tasks."""
        if self.design is not None:
            return 20 + self.design.x.shape[1] ** 2 // 4
        return {Medians: 30, ManyClasses: 3}.get(self.kernel, 1) * self.y.shape[1]

    def scratch_bytes(self, n_threads: int) -> int:
        """Return the working memory per row that the criterion needs beside its cache."""
        if self.kernel is Medians:
            return 60 * n_threads
        return 8 if self.kernel is ManyClasses and self.weights is None else 0

    @cached_property
    def count_terms(self) -> tuple[Ints, float]:
        """What each count of a class adds to a side's purity, as integers, and their scale."""
        terms = np.arange(len(self.y) + 1.0)
        terms[1:] *= terms[1:] if self.criterion == "gini" else np.log(terms[1:])
        scale = 2.0 ** (61 - math.frexp(terms[-1] * self.y.shape[1])[1])
        terms *= scale
        return terms.astype(np.int64), scale


def moderate_scale(largest: float) -> float:
    """Return a power of two to divide by, so that fourth powers neither overflow nor vanish."""
    return 1.0 if not largest or 1e-30 < largest < 1e30 else 2.0 ** (math.frexp(largest)[1] - 1)


def divided(values: Floats, scale: float) -> Floats:
    """Return the values over a scale, without a copy if it is 1."""
    return values if scale == 1 else values / scale

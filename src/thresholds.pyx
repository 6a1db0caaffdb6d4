"""Place thresholds between neighbouring values."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, rint


cdef inline double tidy(double middle, double size) noexcept nogil:
    """Return the short decimal, if there is one, that `middle` misses only by rounding."""
    cdef double rounded, scale = 1e12
    while scale > 1 and size * scale > 1e11:
        scale /= 10
    rounded = rint(middle * scale) / scale
    return rounded if fabs(rounded - middle) <= 2 * DBL_EPSILON * size else middle


def midpoints(const double[::1] below, const double[::1] above, double[::1] thresholds):
    """Write a threshold in [below, above) for each pair, or +inf where `above` is NaN."""
    cdef Py_ssize_t i
    cdef double low, high, middle
    with nogil:
        for i in range(below.shape[0]):
            low, high = below[i], above[i]
            middle = tidy(low / 2 + high / 2, max(fabs(low), fabs(high)))
            if low <= middle < high:
                thresholds[i] = middle
            else:
                thresholds[i] = low if high == high else INFINITY

# The routing rule for one question. Growth and prediction both call it, so they cannot disagree.

from libc.math cimport isnan
from libc.stdint cimport int64_t, uint8_t

cdef enum Answer:
    GOES_LEFT = 0
    GOES_RIGHT = 1
    NO_ANSWER = 2


cdef inline Answer answer(
    double value,
    double threshold,
    bint flipped,
    const int64_t* codes,
    const uint8_t* goes_left,
    Py_ssize_t n_codes,
) noexcept nogil:
    """Return the side to which a question sends a value.

    A value up to the threshold goes left, or right if the question is flipped. A question about
    categories has a NaN threshold, and lists their codes in ascending order, each with its side.
    A missing value gives no answer, and nor does a category that is not listed.
    """
    cdef Py_ssize_t half, low = 0
    if isnan(value):
        return NO_ANSWER
    if not isnan(threshold):
        return <Answer>((value > threshold) != (flipped != 0))
    while n_codes > 1:
        half = n_codes >> 1
        low += half if codes[low + half] <= value else 0
        n_codes -= half
    if n_codes and codes[low] == value:
        return <Answer>(not goes_left[low])
    return NO_ANSWER

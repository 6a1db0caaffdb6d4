# Weighted moments of q variables, of which the last is the target: a weight, q means, and the
# upper triangle of a q x q matrix of products about those means. Sets are only ever merged,
# never subtracted, so no offset or outlier elsewhere can cost a set its precision.

from libc.string cimport memcpy, memset

cdef extern from *:
    ctypedef double* Unaliased "double* __restrict"

cdef enum:
    BATCH = 4  # rows that are added together


cdef inline Py_ssize_t moments_size(Py_ssize_t q) noexcept nogil:
    return 1 + q + q * q


cdef inline double* means(const double* moments) noexcept nogil:
    return <double*>moments + 1


cdef inline double* products(const double* moments, Py_ssize_t q) noexcept nogil:
    return <double*>moments + 1 + q


cdef inline void clear(double* moments, Py_ssize_t q) noexcept nogil:
    memset(moments, 0, sizeof(double) * moments_size(q))


cdef inline void add_batch(
    Unaliased sums, Unaliased matrix, Unaliased rows, const double* weights, Py_ssize_t q
) noexcept nogil:
    """Add BATCH rows to raw sums and products."""
    cdef Py_ssize_t i, j
    cdef double a, b, c, d
    for i in range(q):
        a, b = weights[0] * rows[i], weights[1] * rows[q + i]
        c, d = weights[2] * rows[2 * q + i], weights[3] * rows[3 * q + i]
        sums[i] += (a + b) + (c + d)
        for j in range(i, q):
            matrix[i * q + j] += (
                (a * rows[j] + b * rows[q + j]) + (c * rows[2 * q + j] + d * rows[3 * q + j])
            )


cdef inline void centre(double* moments, const double* origin, Py_ssize_t q) noexcept nogil:
    """Turn raw sums and products about `origin` into moments."""
    cdef double* mean = means(moments)
    cdef double* matrix = products(moments, q)
    cdef Py_ssize_t i, j
    cdef double shift
    for i in range(q):
        shift = mean[i] / moments[0]
        for j in range(i, q):
            matrix[i * q + j] -= shift * mean[j]
        mean[i] = origin[i] + shift


cdef inline void merge(
    const double* first, const double* second, double* merged, double* gaps, Py_ssize_t q
) noexcept nogil:
    """Combine two sets, of which one may be empty. `merged` may be `first`."""
    cdef double weight = first[0] + second[0], share = second[0] / weight, pull
    cdef double factor = first[0] * share
    cdef const double* a = products(first, q)
    cdef const double* b = products(second, q)
    cdef double* matrix = products(merged, q)
    cdef Py_ssize_t i, j
    for i in range(q):
        gaps[i] = means(second)[i] - means(first)[i]
        means(merged)[i] = means(first)[i] + share * gaps[i]
    for i in range(q):
        pull = factor * gaps[i]
        for j in range(i, q):
            matrix[i * q + j] = a[i * q + j] + b[i * q + j] + pull * gaps[j]
    merged[0] = weight


cdef inline void subtract_multiple(
    Unaliased row, Unaliased other, double factor, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(n):
        row[j] -= factor * other[j]


cdef inline double eliminate(const double* moments, double* work, Py_ssize_t q) noexcept nogil:
    """Return the least-squares loss, and leave the triangular system for the slopes in `work`.

    A feature that the earlier ones explain, to rounding, is dropped and gets a zero diagonal.
    """
    cdef const double* matrix = products(moments, q)
    cdef Py_ssize_t i, j
    cdef double inverse
    memcpy(work, matrix, sizeof(double) * q * q)
    for j in range(q - 1):
        if not work[j * q + j] > 1e-12 * matrix[j * q + j] + 1e-300:
            work[j * q + j] = 0
            continue
        inverse = 1 / work[j * q + j]
        for i in range(j + 1, q):
            subtract_multiple(work + i * q + i, work + j * q + i, work[j * q + i] * inverse, q - i)
    return max(work[q * q - 1], 0.0)


cdef inline void substitute(const double* work, double* slopes, Py_ssize_t q) noexcept nogil:
    """Solve the system that `eliminate` left."""
    cdef Py_ssize_t i, j
    cdef double rest
    for j in range(q - 2, -1, -1):
        rest = work[j * q + q - 1]
        for i in range(j + 1, q - 1):
            rest -= work[j * q + i] * slopes[i]
        slopes[j] = rest / work[j * q + j] if work[j * q + j] else 0

cimport cython
from libc.stdint cimport int32_t, int64_t

# Where a dense column is in memory. Its type is float64 or float32.
cdef struct Strided:
    const char* first
    int64_t stride
    int64_t is_double


@cython.final
cdef class Values:
    cdef object arrays
    cdef readonly Py_ssize_t n_features
    cdef Strided* dense  # by feature
    cdef bint is_sparse
    cdef const double[::1] stored
    cdef const int32_t[::1] stored_rows
    cdef const int64_t[::1] stored_starts

    cdef double sparse_value(self, Py_ssize_t feature, Py_ssize_t row) noexcept nogil


cdef inline double read(Strided column, Py_ssize_t row) noexcept nogil:
    cdef const char* cell = column.first + row * column.stride
    return (<const double*>cell)[0] if column.is_double else (<const float*>cell)[0]


cdef inline void read_rows(
    Strided column, const int32_t* rows, Py_ssize_t n, double* values
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = read(column, rows[i])


cdef inline double value_at(Values values, Py_ssize_t feature, Py_ssize_t row) noexcept nogil:
    if values.is_sparse:
        return values.sparse_value(feature, row)
    return read(values.dense[feature], row)


cdef inline const char* cell_at(Values values, Py_ssize_t feature, Py_ssize_t row) noexcept nogil:
    """Return where a cell is, to prefetch it. For a sparse table that is NULL."""
    return <const char*>(<size_t>values.dense[feature].first + row * values.dense[feature].stride)

from libc.stdint cimport uint64_t

from .entries cimport Entry


cdef void argsort(
    const double* values, Py_ssize_t n, Entry* entries, uint64_t* work
) noexcept nogil

from libc.stdint cimport uint64_t

from .common cimport Entry


cdef void argsort(
    const double* values, Py_ssize_t n, Entry* entries, uint64_t* work
) noexcept nogil

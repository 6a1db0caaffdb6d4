cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from ..records cimport Node
from ..scratch cimport Scratch
from .columns cimport Columns


@cython.final
cdef class Partitioner:
    cdef Columns columns
    cdef const int32_t[::1] swaps
    cdef const Node[::1] children
    cdef uint8_t[::1] is_stale  # by pair of children
    cdef Scratch moved
    cdef Scratch spare

    cdef int update(
        self, const Node* nodes, Py_ssize_t i, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil
    cdef const uint32_t* new_positions(self, const Node* pair) except NULL nogil
    cdef int divide_dense(
        self, const Node* pair, const uint32_t* moved, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil
    cdef int divide_sparse(self, const Node* pair, const uint32_t* moved) except -1 nogil

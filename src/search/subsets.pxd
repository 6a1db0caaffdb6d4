cimport cython
from libc.stdint cimport uint8_t

from ..columns.entries cimport Categories, Entry, Order
from ..criteria.scanner cimport Cut, Scanner
from ..scratch cimport Scratch


@cython.final
cdef class Subsets:
    cdef Scanner scanner
    cdef Py_ssize_t exhaustive_limits[2]  # by whether the node has one sum
    cdef Categories categories
    cdef uint8_t* sides  # of each category, in the subset last found
    cdef Scratch start_memory, side_memory, keys, ranking, work

    cdef int load(self, const Order* order) except -1 nogil
    cdef int search(self, Cut* best) except -1 nogil
    cdef int try_all(self, Cut* best) except -1 nogil
    cdef int try_ranking(self, Cut* best) except -1 nogil
    cdef const Entry* rank(self) except NULL nogil

cdef class Scratch:
    cdef void* data
    cdef size_t capacity

    cdef void* reserve(self, size_t size) except NULL nogil

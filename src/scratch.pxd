cimport cython

cdef extern from *:
    """
    #ifdef __SANITIZE_ADDRESS__
    #define FASTCART_SANITIZED 1
    #else
    #define FASTCART_SANITIZED 0
    #endif
    """
    const bint SANITIZED "FASTCART_SANITIZED"


@cython.final
cdef class Scratch:
    cdef void* data
    cdef size_t capacity

    cdef void* reserve(self, size_t size) except NULL nogil

"""Working memory that a kernel can enlarge without the GIL."""

cimport cython
from libc.stdlib cimport free, realloc


cdef int out_of_memory(size_t size) except -1 with gil:
    raise MemoryError(f"Could not allocate {size:,} bytes of working memory.")


@cython.final
cdef class Scratch:
    """A block of memory that belongs to one thread."""

    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, size_t size) except NULL nogil:
        """Return `size` bytes that start with the block's present contents, and may have moved.

        Under the address sanitizer there is no room to spare, so that every overrun is caught.
        """
        cdef void* resized
        if SANITIZED or size >= self.capacity:
            size = max(size, <size_t>1) if SANITIZED else size + size // 4 + 64
            resized = realloc(self.data, size)
            if resized == NULL:
                out_of_memory(size)
            self.data, self.capacity = resized, size
        return self.data

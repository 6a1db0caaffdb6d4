"""Working memory that a kernel can enlarge without the GIL."""

from libc.stdlib cimport free, realloc


cdef int out_of_memory(size_t size) except -1 with gil:
    raise MemoryError(f"Could not allocate {size:,} bytes of working memory.")


cdef class Scratch:
    """A block of memory that belongs to one thread and never shrinks."""

    def __dealloc__(self):
        free(self.data)

    cdef void* reserve(self, size_t size) except NULL nogil:
        """Return at least `size` bytes that start with the block's present contents."""
        cdef void* larger
        if size >= self.capacity:
            size += size // 4 + 64
            larger = realloc(self.data, size)
            if larger == NULL:
                out_of_memory(size)
            self.data, self.capacity = larger, size
        return self.data

# A hint that some memory will be read soon. It never faults, whatever the address.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define fastcart_prefetch(address) __builtin_prefetch(address)
    #else
    #define fastcart_prefetch(address) ((void)0)
    #endif
    """
    void prefetch "fastcart_prefetch"(const void* address) noexcept nogil

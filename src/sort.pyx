"""Turn columns of floats into sorted entries, with a stable radix sort.

A value's key is an unsigned integer in the same order. A word holds 32 bits of a key above a
row. Float64 keys are sorted by their high half, and runs of equal halves by the low one.
"""

cimport numpy as cnp
from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .common cimport MISSING, POSITION, TIED, Entry, address, prefetch

cnp.import_array()

cdef enum:
    DIGIT_BITS = 11
    FEW = 40  # insertion sort is quicker up to here
    CACHED = 65536  # more words than this are first dealt into piles that fit the cache
    TILE = 256  # rows that are transposed together

# Above the key of +inf in both widths. Its low bits are zero, as those of small integers are.
cdef uint32_t NAN_KEY = 0xFFF80000u


cdef inline uint64_t key_of(floating value) noexcept nogil:
    cdef uint32_t narrow
    cdef uint64_t bits, negative, top = (<uint64_t>1) << 63
    if floating is float:
        memcpy(&narrow, &value, 4)
        bits = (<uint64_t>narrow) << 32
    else:
        memcpy(&bits, &value, 8)
    # Negating the magnitude, unlike inverting it, gives -0.0 the key of 0.0.
    negative = -(bits >> 63)
    bits = top + (((bits & ~top) ^ negative) - negative)
    return bits if value == value else (<uint64_t>NAN_KEY) << 32


cdef inline void insertion_sort(uint64_t* words, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef uint64_t word
    for i in range(1, n):
        word, j = words[i], i
        while j > 0 and words[j - 1] > word:
            words[j] = words[j - 1]
            j -= 1
        words[j] = word


cdef inline void deal(
    const uint64_t* words, uint64_t* dealt, Py_ssize_t n, int shift, int bits, uint32_t* ends
) noexcept nogil:
    """Order the words by one digit, and leave in `ends` where each digit's words end."""
    cdef uint64_t word, mask = (1 << bits) - 1
    cdef uint32_t total = 0
    cdef Py_ssize_t i
    memset(ends, 0, sizeof(uint32_t) << bits)
    for i in range(n):
        ends[(words[i] >> shift) & mask] += 1
    for i in range(1 << bits):
        ends[i], total = total, total + ends[i]
    for i in range(n):
        word = words[i]
        dealt[ends[(word >> shift) & mask]] = word
        ends[(word >> shift) & mask] += 1


cdef uint64_t* sort_words(uint64_t* words, uint64_t* spare, Py_ssize_t n) noexcept nogil:
    """Sort by the high halves. Return whichever of the two buffers holds the result."""
    cdef uint32_t ends[1 << DIGIT_BITS]
    cdef uint64_t varying = 0
    cdef int low = 32, high = 64, bits, passes
    cdef Py_ssize_t i, start = 0
    if n <= FEW:
        insertion_sort(words, n)
        return words
    for i in range(n):
        varying |= words[i] ^ words[0]
    while low < high and not (varying >> low) & 1:
        low += 1
    while low < high and not (varying >> (high - 1)) & 1:
        high -= 1

    if n > CACHED and high - low > DIGIT_BITS:
        deal(words, spare, n, high - DIGIT_BITS, DIGIT_BITS, ends)
        for i in range(1 << DIGIT_BITS):
            sort_in_place(spare + start, words + start, ends[i] - start)
            start = ends[i]
        return spare

    bits = DIGIT_BITS if n > 1500 else 8
    passes = (high - low + bits - 1) // bits
    while passes:
        bits = (high - low + passes - 1) // passes
        deal(words, spare, n, low, bits, ends)
        words, spare = spare, words
        low += bits
        passes -= 1
    return words


cdef inline void sort_in_place(uint64_t* words, uint64_t* spare, Py_ssize_t n) noexcept nogil:
    if sort_words(words, spare, n) != words:
        memcpy(words, spare, n * sizeof(uint64_t))


cdef inline void write_entries(const uint64_t* words, Py_ssize_t n, Entry* entries) noexcept nogil:
    cdef Py_ssize_t i
    entries[0] = <Entry>words[0]
    for i in range(1, n):
        entries[i] = <Entry>words[i] | (TIED if words[i] >> 32 == words[i - 1] >> 32 else 0)


cdef void settle_ties(
    Entry* entries, Py_ssize_t n, const char* values, Py_ssize_t stride, uint64_t* work
) noexcept nogil:
    """Order each run of entries that tie in the high half of their keys by the low half."""
    cdef Py_ssize_t i, start = 0, size = 0
    cdef Entry row
    for i in range(n):
        if i + 16 < n and entries[i + 16] & TIED:
            prefetch(values + (entries[i + 15] & POSITION) * stride)
            prefetch(values + (entries[i + 16] & POSITION) * stride)
        if i + 1 < n and entries[i + 1] & TIED or size:
            row = entries[i] & POSITION
            work[size] = key_of((<const double*>(values + row * stride))[0]) << 32 | row
            size += 1
            if i + 1 == n or not entries[i + 1] & TIED:
                start = i + 1 - size
                write_entries(sort_words(work, work + size, size), size, entries + start)
                size = 0


cdef void sort_keys(
    Entry* entries, Py_ssize_t n, const char* values, Py_ssize_t stride, uint64_t* work
) noexcept nogil:
    """Replace the high halves of keys by sorted entries.

    `values` are the float64 values if the low halves matter, else NULL. `work` holds 2n words.
    """
    cdef Py_ssize_t i, present = n
    cdef const uint64_t* words
    if n == 0:
        return
    for i in range(n):
        work[i] = (<uint64_t>entries[i]) << 32 | <uint64_t>i
    words = sort_words(work, work + n, n)
    write_entries(words, n, entries)
    while present and words[present - 1] >> 32 == NAN_KEY:
        present -= 1
        entries[present] |= MISSING
    if values != NULL:
        settle_ties(entries, present, values, stride, work)


cdef void argsort(
    const double* values, Py_ssize_t n, Entry* entries, uint64_t* work
) noexcept nogil:
    """Write the indices of `values` in ascending order, as entries. `work` holds 2n words."""
    cdef Py_ssize_t i
    for i in range(n):
        entries[i] = key_of(values[i]) >> 32
    sort_keys(entries, n, <const char*>values, sizeof(double), work)


def write_keys(const floating[:, :] values, Entry[:, :] keys, uint8_t[::1] is_wide):
    """Transpose a block of values into the high halves of their keys.

    `is_wide` is set for each column that has a low half other than zero.
    """
    cdef Py_ssize_t tile, row, column, stop = 0, n = values.shape[0]
    cdef uint64_t key
    cdef uint32_t low
    cdef Entry* written
    with nogil:
        while stop < n:
            tile, stop = stop, min(stop + TILE, n)
            for column in range(values.shape[1]):
                low = 0
                written = &keys[column, 0]
                for row in range(tile, stop):
                    key = key_of(values[row, column])
                    written[row] = key >> 32
                    low |= <uint32_t>key
                if low:
                    is_wide[column] = True


def sort_columns(cnp.ndarray values, Entry[:, :] keys, const uint8_t[::1] is_wide, work):
    """Sort the columns that `write_keys` wrote. `work` holds two uint64 per row."""
    cdef const char* data = <const char*>cnp.PyArray_DATA(values)
    cdef Py_ssize_t column, row_stride = values.strides[0], column_stride = values.strides[1]
    cdef uint64_t* words = <uint64_t*>address(work)
    with nogil:
        for column in range(keys.shape[0]):
            sort_keys(
                &keys[column, 0],
                keys.shape[1],
                data + column * column_stride if is_wide[column] else NULL,
                row_stride,
                words,
            )


def sort_sparse(
    const double[::1] values,
    const int32_t[::1] rows,
    const int64_t[::1] starts,
    Entry[::1] entries,
    work,
):
    """Sort the listed cells of compressed columns. `work` holds two uint64 per cell of one."""
    cdef Py_ssize_t column, start, i
    cdef uint64_t* words = <uint64_t*>address(work)
    with nogil:
        for column in range(starts.shape[0] - 1):
            start = starts[column]
            if starts[column + 1] > start:
                argsort(&values[start], starts[column + 1] - start, &entries[start], words)
            for i in range(start, starts[column + 1]):
                entries[i] = (entries[i] & ~POSITION) | rows[start + (entries[i] & POSITION)]

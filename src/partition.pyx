"""Move the rows of split nodes to their children, keeping every column sorted."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from .columns cimport Columns, is_constant
from .common cimport AHEAD, MISSING, POSITION, TIED, UNCACHED, Entry, Node, address, prefetch
from .scratch cimport Scratch

cnp.import_array()

cdef enum:
    BLOCK = 16

# Where the next entry of each side goes. A side's `tie` is TIED while no new value has been
# seen since its last entry.
cdef struct Sides:
    Entry* left
    Entry* right
    Entry left_tie
    Entry right_tie


cdef inline void send(Sides* sides, Entry entry, Entry moved, Entry middle) noexcept nogil:
    """Write an entry to both sides and keep one, which costs less than a branch."""
    cdef Py_ssize_t to_left = -<Py_ssize_t>(moved < middle)
    moved |= entry & MISSING
    sides.left_tie &= entry
    sides.right_tie &= entry
    sides.left[0] = moved | sides.left_tie
    sides.right[0] = moved | sides.right_tie
    sides.left -= to_left
    sides.right += to_left + 1
    sides.left_tie |= TIED & to_left
    sides.right_tie |= TIED & ~to_left


cdef inline bint send_alike(
    Sides* sides,
    const Entry* entries,
    Py_ssize_t n,
    const uint32_t* moved,
    Entry middle,
    Entry flags,
) noexcept nogil:
    """Send entries that all have these flags, keeping them. Return whether the last went left."""
    cdef Entry position
    cdef Py_ssize_t i, to_left = 0, n_left = 0
    for i in range(n):
        position = moved[entries[i] ^ flags]
        to_left = -<Py_ssize_t>(position < middle)
        sides.left[n_left] = position | flags
        sides.right[i - n_left] = position | flags
        n_left -= to_left
    sides.left += n_left
    sides.right += n - n_left
    return to_left & 1


cdef inline void send_block(
    Sides* sides, const Entry* entries, Py_ssize_t n, const uint32_t* moved, Entry middle
) noexcept nogil:
    """Most blocks are all distinct or all one value, and need no tracking of ties."""
    cdef Entry flags = entries[n - 1] & ~POSITION
    cdef uint64_t pair, differences = 0, expected = (<uint64_t>flags) << 32 | flags
    cdef Sides before = sides[0]
    cdef Py_ssize_t i
    for i in range(n >> 1):
        memcpy(&pair, entries + 2 * i, sizeof(pair))
        differences |= pair ^ expected
    if (differences | differences >> 32) & ~POSITION or flags == MISSING:
        for i in range(n):
            send(sides, entries[i], moved[entries[i] & POSITION], middle)
    elif not flags:
        sides.left_tie = TIED * send_alike(sides, entries, n, moved, middle, 0)
        sides.right_tie = sides.left_tie ^ TIED
    else:
        send_alike(sides, entries, n, moved, middle, flags)
        if not sides.left_tie and sides.left != before.left:
            before.left[0] ^= TIED
            sides.left_tie = TIED
        if not sides.right_tie and sides.right != before.right:
            before.right[0] ^= TIED
            sides.right_tie = TIED


cdef inline Py_ssize_t separate(
    const Entry* entries,
    Py_ssize_t n,
    const uint32_t* moved,
    Entry middle,
    Entry* left,
    Entry* right,
) noexcept nogil:
    """Renumber the entries and send those below `middle` to `left`, which may be `entries`.

    Each side may get one stray write past its end. Return how many went left.
    """
    cdef Sides sides = Sides(left, right, 0, 0)
    cdef Py_ssize_t i, done = 0
    while done + BLOCK <= n:
        if n > UNCACHED and done + AHEAD + BLOCK <= n:
            for i in range(BLOCK):
                prefetch(moved + (entries[done + AHEAD + i] & POSITION))
        send_block(&sides, entries + done, BLOCK, moved, middle)
        done += BLOCK
    if done < n:
        send_block(&sides, entries + done, n - done, moved, middle)
    return sides.left - left


cdef Py_ssize_t separate_cells(
    Columns source,
    Columns target,
    Py_ssize_t start,
    Py_ssize_t n,
    const uint32_t* moved,
    Entry middle,
    Entry* right,
) noexcept nogil:
    """Separate sparse cells. `right` gets n + 1 places for entries, then as many for tags."""
    cdef int32_t* right_tags = <int32_t*>right + n + 1
    cdef Py_ssize_t i, n_left = 0
    cdef int32_t tag
    for i in range(n):
        tag = source.tags[start + i]
        target.tags[start + n_left] = tag
        right_tags[i - n_left] = tag
        n_left += moved[source.entries[start + i] & POSITION] < middle
    return separate(source.entries + start, n, moved, middle, target.entries + start, right)


cdef class Partitioner:
    """One thread's means of renumbering rows and reordering columns."""

    cdef object arrays
    cdef Columns columns
    cdef int32_t* rows
    cdef const uint8_t* side
    cdef uint32_t* moved
    cdef Scratch spare

    def __init__(self, Columns columns, rows, side, moved):
        """`rows`, `side` and `moved` give the row, its side and its next position, by position."""
        self.arrays = rows, side, moved
        self.columns = columns
        self.rows = <int32_t*>address(rows)
        self.side = <const uint8_t*>address(side)
        self.moved = <uint32_t*>address(moved)
        self.spare = Scratch()

    def renumber(self, cnp.ndarray parents, cnp.ndarray children):
        """Give each parent's left rows its first positions, and place its two children."""
        cdef const Node* parent = <const Node*>address(parents)
        cdef Node* child = <Node*>address(children)
        cdef Py_ssize_t i, n = parents.shape[0]
        with nogil:
            for i in range(n):
                self.renumber_node(parent[i].start, parent[i].size, child + 2 * i)

    cdef int renumber_node(self, int32_t start, int32_t size, Node* children) except -1 nogil:
        cdef int32_t* rows = self.rows + start
        cdef uint32_t* moved = self.moved + start
        cdef const uint8_t* side = self.side + start
        cdef int32_t i, row, middle, n_left = 0, n_right = 0
        for i in range(size):
            n_right += side[i]
        middle = start + size - n_right
        cdef int32_t* right = <int32_t*>self.spare.reserve(sizeof(int32_t) * (n_right + 1))
        cdef int32_t to_left, to_right, goes_right
        for i in range(size):
            row, goes_right = rows[i], side[i]
            to_left, to_right = start + n_left, middle + i - n_left
            moved[i] = to_left + ((to_right - to_left) & -goes_right)
            rows[n_left] = row
            right[i - n_left] = row
            n_left += 1 - goes_right
        memcpy(rows + n_left, right, sizeof(int32_t) * n_right)
        children[0].start, children[0].size = start, n_left
        children[1].start, children[1].size = middle, n_right
        return 0

    def partition(self, cnp.ndarray children, is_open, Py_ssize_t first, Py_ssize_t stop):
        """Divide columns first:stop between each pair of children of which one is open.

        Sparse columns are always divided all together.
        """
        cdef const Node* child = <const Node*>address(children)
        cdef const uint8_t* wanted = <const uint8_t*>address(is_open)
        cdef Py_ssize_t i, n = children.shape[0]
        with nogil:
            for i in range(0, n, 2):
                if not (wanted[i] | wanted[i + 1]):
                    continue
                if not self.columns.tags:
                    self.divide_dense(child + i, first, stop)
                else:
                    self.divide_sparse(child + i)

    cdef int divide_dense(
        self, const Node* pair, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        cdef Py_ssize_t column, n_left = pair[0].size, n_right = pair[1].size
        cdef Entry* right = <Entry*>self.spare.reserve(sizeof(Entry) * (n_right + 1))
        cdef Entry* entries
        for column in range(first, stop):
            entries = self.columns.entries + column * self.columns.stride + pair.start
            prefetch(entries + n_left + n_right + 32)
            if is_constant(entries, n_left + n_right):
                entries[0] = entries[n_left] = TIED
            else:
                separate(entries, n_left + n_right, self.moved, pair[1].start, entries, right)
                memcpy(entries + n_left, right, sizeof(Entry) * n_right)
        return 0

    cdef int divide_sparse(self, const Node* pair) except -1 nogil:
        cdef int64_t* left_span = self.columns.spans + 2 * <Py_ssize_t>pair[0].start
        cdef int64_t* right_span = self.columns.spans + 2 * <Py_ssize_t>pair[1].start
        cdef Py_ssize_t start = left_span[0], end = left_span[1], n = end - start
        cdef Entry* right = <Entry*>self.spare.reserve(2 * sizeof(Entry) * (n + 1))
        cdef Py_ssize_t middle = start + separate_cells(
            self.columns, self.columns, start, n, self.moved, pair[1].start, right
        )
        memcpy(self.columns.entries + middle, right, sizeof(Entry) * (end - middle))
        memcpy(self.columns.tags + middle, right + n + 1, sizeof(int32_t) * (end - middle))
        left_span[1], right_span[0], right_span[1] = middle, middle, end
        return 0


def select(
    Columns source, Columns target, moved, Entry n_kept, Py_ssize_t first, Py_ssize_t stop
):
    """Copy columns first:stop of an unsplit root, with only the rows that move below `n_kept`.

    Sparse columns are copied all together, by the call whose `first` is zero.
    """
    cdef const uint32_t* position = <const uint32_t*>address(moved)
    cdef Py_ssize_t column, n = source.spans[1] if source.tags else len(moved)
    cdef Scratch spare = Scratch()
    cdef Entry* dropped = <Entry*>spare.reserve(
        sizeof(Entry) * (2 * (n + 1) if source.tags else n - n_kept + 1)
    )
    with nogil:
        if not source.tags:
            for column in range(first, stop):
                separate(
                    source.entries + column * source.stride,
                    n,
                    position,
                    n_kept,
                    target.entries + column * target.stride,
                    dropped,
                )
        elif first == 0:
            target.spans[0] = 0
            target.spans[1] = separate_cells(source, target, 0, n, position, n_kept, dropped)

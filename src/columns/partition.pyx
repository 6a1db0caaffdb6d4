"""Divide the columns of split nodes between their children, keeping every column sorted."""

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..prefetch cimport prefetch
from ..records cimport Node
from ..scratch cimport Scratch
from .columns cimport Columns
from .entries cimport AHEAD, MISSING, POSITION, TIED, UNCACHED, Entry, is_constant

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
        n_left += moved[source.entries[0, start + i] & POSITION] < middle
    return separate(&source.entries[0, start], n, moved, middle, &target.entries[0, start], right)


@cython.final
cdef class Partitioner:
    """One thread's means of bringing the columns up to date with the rows' new positions."""

    def __init__(self, Columns columns, const int32_t[::1] swaps):
        """Each child lists in `swaps`, from its start, the positions that it traded."""
        self.columns, self.swaps = columns, swaps
        self.moved, self.spare = Scratch(), Scratch()

    def expect(self, const Node[::1] children, uint8_t[::1] is_stale):
        """Take note of new pairs of children, and of the flags that say which await `update`."""
        self.children, self.is_stale = children, is_stale

    cdef int update(
        self, const Node* nodes, Py_ssize_t i, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        """Give nodes[i] its part of columns first:stop, unless its sibling just did that.

        Sparse columns are always divided all together. If these are not all the columns, the
        caller must clear the pair's flag once the others are done.
        """
        cdef Py_ssize_t parent = nodes[i].index >> 1
        if not self.is_stale[parent] or i and nodes[i - 1].index >> 1 == parent:
            return 0
        cdef const Node* pair = &self.children[2 * parent]
        if stop - first == self.columns.n_columns:
            self.is_stale[parent] = False
        if self.columns.is_sparse:
            return self.divide_sparse(pair, self.new_positions(pair))
        return self.divide_dense(pair, self.new_positions(pair), first, stop)

    def update_all(self, const Node[::1] nodes):
        """Bring all the columns of some nodes up to date."""
        cdef Py_ssize_t i
        with nogil:
            for i in range(nodes.shape[0]):
                self.update(&nodes[0], i, 0, self.columns.n_columns)

    cdef const uint32_t* new_positions(self, const Node* pair) except NULL nogil:
        """Return where each of the parent's rows went, indexed by its old position."""
        cdef int32_t i, left, right, start = pair[0].start, size = pair[0].size + pair[1].size
        cdef uint32_t* moved = <uint32_t*>self.moved.reserve(sizeof(uint32_t) * size)
        for i in range(size):
            moved[i] = start + i
        moved -= start
        for i in range(pair.n_swaps):
            left, right = self.swaps[start + i], self.swaps[pair[1].start + i]
            moved[left], moved[right] = right, left
        return moved

    cdef int divide_dense(
        self, const Node* pair, const uint32_t* moved, Py_ssize_t first, Py_ssize_t stop
    ) except -1 nogil:
        cdef Py_ssize_t column, n_left = pair[0].size, n_right = pair[1].size
        cdef Entry* right = <Entry*>self.spare.reserve(sizeof(Entry) * (n_right + 1))
        cdef Entry* entries
        for column in range(first, stop):
            entries = &self.columns.entries[column, pair.start]
            prefetch(entries + n_left + n_right + 32)
            if is_constant(entries, n_left + n_right):
                entries[0] = entries[n_left] = TIED
            else:
                separate(entries, n_left + n_right, moved, pair[1].start, entries, right)
                memcpy(entries + n_left, right, sizeof(Entry) * n_right)
        return 0

    cdef int divide_sparse(self, const Node* pair, const uint32_t* moved) except -1 nogil:
        cdef Py_ssize_t start = self.columns.spans[pair.start, 0]
        cdef Py_ssize_t end = self.columns.spans[pair.start, 1], n = end - start
        cdef Entry* right = <Entry*>self.spare.reserve(2 * sizeof(Entry) * (n + 1))
        cdef Py_ssize_t middle = start + separate_cells(
            self.columns, self.columns, start, n, moved, pair[1].start, right
        )
        memcpy(&self.columns.entries[0, middle], right, sizeof(Entry) * (end - middle))
        memcpy(&self.columns.tags[middle], right + n + 1, sizeof(int32_t) * (end - middle))
        self.columns.spans[pair[0].start, 1] = self.columns.spans[pair[1].start, 0] = middle
        self.columns.spans[pair[1].start, 1] = end
        return 0


def select(
    Columns source, Columns target, const uint32_t[::1] moved, Py_ssize_t first, Py_ssize_t stop
):
    """Copy columns first:stop of an unsplit root, with only the rows that `target` has.

    `moved` gives each row's position in `target`, or one beyond them all. Sparse columns are
    copied all together, by the call whose `first` is zero.
    """
    cdef Py_ssize_t column, n_kept = target.rows.shape[0]
    cdef Py_ssize_t n = source.spans[0, 1] if source.is_sparse else moved.shape[0]
    cdef Scratch spare = Scratch()
    cdef Entry* dropped = <Entry*>spare.reserve(
        sizeof(Entry) * (2 * (n + 1) if source.is_sparse else n - n_kept + 1)
    )
    with nogil:
        if not source.is_sparse:
            for column in range(first, stop):
                separate(
                    &source.entries[column, 0],
                    n,
                    &moved[0],
                    n_kept,
                    &target.entries[column, 0],
                    dropped,
                )
        elif first == 0:
            target.spans[0, 1] = separate_cells(source, target, 0, n, &moved[0], n_kept, dropped)

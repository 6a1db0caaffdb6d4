"""Screen a node's binned columns: count them, and sort only the bins that could hold its split."""

cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from ..bytes cimport list_flagged
from ..columns.bins cimport MAX_CODES
from ..columns.columns cimport Columns, is_sorted
from ..columns.entries cimport MIXED, POSITION, SURVIVOR, Entry, Histogram, Order
from ..columns.sort cimport sort_rows
from ..criteria.scanner cimport TOGETHER, Scanner, floor_under
from ..records cimport Node
from ..scratch cimport Scratch
from .survey cimport Survey

cdef enum:
    RUN = 64  # codes that are passed over together if none is near a survivor
    BATCH = 1024  # bins are sorted together until they have so many rows


cdef Py_ssize_t count_survivors(const Histogram* bins, double floor) noexcept nogil:
    cdef Py_ssize_t i, n = 0
    for i in range(bins.n):
        if bins.kinds[i] == MIXED and bins.bounds[i] >= floor:
            n += bins.starts[i + 1] - bins.starts[i]
    return n


cdef void group_by_bin(
    const uint8_t* codes, const Node* node, const uint8_t* survives, int32_t* ends, Entry* positions
) noexcept nogil:
    """List the node's positions whose codes survive, each where `ends` says for its code."""
    # The survivors lie in a range of `span` codes from `low`, which may wrap around the ends.
    cdef int code, gap = 0, widest = -1
    cdef uint8_t low = 0, span, nearest
    for code in range(2 * MAX_CODES):
        if survives[code % MAX_CODES] and gap > widest:
            widest, low = gap, code % MAX_CODES
        gap = 0 if survives[code % MAX_CODES] else gap + 1
    span = MAX_CODES - 1 - widest

    cdef uint8_t flags[RUN]
    cdef int32_t listed[RUN]
    cdef Py_ssize_t i, size, start = node.start, stop = start + node.size
    while start < stop:
        nearest, size = 0, min(RUN, stop - start)
        if size == RUN:
            nearest = 255
            for i in range(RUN):
                nearest = min(nearest, <uint8_t>(codes[start + i] - low))
        if nearest <= span:
            for i in range(size):
                flags[i] = survives[codes[start + i]]
            for i in range(list_flagged(flags, size, True, start, listed)):
                code = codes[listed[i]]
                positions[ends[code]] = listed[i]
                ends[code] += 1
        start += RUN


@cython.final
cdef class Screen:
    """Works on the node that the scanner has entered."""

    def __init__(self, Scanner scanner, Columns columns):
        self.scanner, self.columns = scanner, columns
        self.order, self.rows = Scratch(), Scratch()
        self.entries, self.work = Scratch(), Scratch()

    cdef int count(
        self, Survey survey, Py_ssize_t first, Py_ssize_t stop, const uint8_t* drawn
    ) except -1 nogil:
        """Count the binned columns that vary. Return whether any has a bin of mixed values."""
        cdef const Node* node = self.scanner.node
        cdef const uint8_t* codes[TOGETHER]
        cdef Histogram* histograms[TOGETHER]
        cdef const uint8_t* own
        cdef Py_ssize_t column
        cdef int n = 0
        cdef bint is_mixed = False
        for column in range(first, stop):
            survey.histograms[column].n = survey.histograms[column].n_mixed = 0
            if is_sorted(self.columns, column, node.stage):
                continue
            if drawn and not drawn[self.columns.features[column]]:
                continue
            own = &self.columns.codes[column, node.start]
            if own[0] == own[node.size - 1] and self.columns.bins.is_single(column, own[0]):
                if not memcmp(own, own + 1, node.size - 1):
                    continue
            codes[n], histograms[n] = own - node.start, survey.histograms + column
            n += 1
            if n == TOGETHER:
                self.scanner.count(codes, histograms, n)
                n = 0
        if n:
            self.scanner.count(codes, histograms, n)
        for column in range(first, stop):
            is_mixed |= survey.histograms[column].n_mixed > 0
        return is_mixed

    cdef int conclude(
        self, Survey survey, Node* node, Py_ssize_t first, Py_ssize_t stop, double most_cells
    ) except -1 nogil:
        """Set the floor of a survey of columns first:stop, and tighten its bounds.

        If over the fraction `most_cells` of its cells survive, the node has too little signal.
        Its stage is then lowered, so that those columns are sorted once for its whole branch.
        """
        cdef Py_ssize_t column, n, n_survivors = 0, n_cells = 0
        cdef const int32_t* limits = &self.columns.bins.limits[0] if stop else NULL
        cdef int32_t least_limit = INT32_MAX
        cdef double reached = -1
        cdef Histogram* bins
        for column in range(first, stop):
            reached = max(reached, survey.reached[column])
        survey.floor, survey.earlier_stage = floor_under(self.scanner, reached), node.stage
        for column in range(first, stop):
            if is_sorted(self.columns, column, node.stage) or survey.bounds[column] < survey.floor:
                continue
            bins = survey.histograms + column
            if bins.n_mixed:
                survey.bounds[column] = max(
                    survey.reached[column], self.scanner.bound_bins(bins, survey.floor)
                )
                n = count_survivors(bins, survey.floor)
                n += node.size // 8 if n else 0  # for the pass that finds them
                n_survivors += n
                if n > most_cells * node.size:
                    least_limit = min(least_limit, limits[column])
        for column in range(first, stop):
            n_cells += node.size * (least_limit <= limits[column] <= node.stage)
        if node.size >= least_limit and n_survivors > most_cells * max(n_cells, 4.0 * node.size):
            node.stage = least_limit - 1
        return 0

    cdef int sort_survivors(
        self, const Node* node, Py_ssize_t column, Order* order, double floor
    ) except -1 nogil:
        """Give a binned order the entries of those mixed bins whose bounds reach the floor."""
        cdef Histogram* bins = order.histogram
        cdef uint8_t survives[MAX_CODES]
        cdef int32_t ends[MAX_CODES]
        cdef Py_ssize_t i, n = 0, done = 0
        memset(survives, 0, MAX_CODES)
        for i in range(bins.n):
            if bins.kinds[i] == MIXED and bins.bounds[i] >= floor:
                bins.kinds[i], survives[bins.codes[i]], ends[bins.codes[i]] = SURVIVOR, True, n
                n += bins.starts[i + 1] - bins.starts[i]
        if not n:
            return 0
        cdef Entry* entries = <Entry*>self.entries.reserve(sizeof(Entry) * n)
        group_by_bin(&self.columns.codes[column, 0], node, survives, ends, entries)
        for i in range(MAX_CODES):
            if survives[i] and (ends[i] >= done + BATCH or ends[i] == n):
                self.sort_positions(column, entries + done, ends[i] - done)
                done = ends[i]
        order.entries = entries
        return 0

    cdef int sort_positions(self, Py_ssize_t column, Entry* entries, Py_ssize_t n) except -1 nogil:
        """Turn some positions into sorted entries."""
        cdef int32_t* rows = <int32_t*>self.rows.reserve(sizeof(int32_t) * n)
        cdef Entry* order = <Entry*>self.order.reserve(sizeof(Entry) * n)
        cdef uint64_t* work = <uint64_t*>self.work.reserve(2 * sizeof(uint64_t) * n)
        cdef Py_ssize_t i
        for i in range(n):
            rows[i] = self.columns.rows[entries[i]]
        sort_rows(self.columns.values.dense[self.columns.features[column]], rows, n, order, work)
        for i in range(n):
            order[i] = (order[i] & ~POSITION) | entries[order[i] & POSITION]
        memcpy(entries, order, sizeof(Entry) * n)
        return 0

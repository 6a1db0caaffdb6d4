"""Send rows down a fitted tree. The routing rule is stated in fastcart/tree/nodes.py."""

import numpy as np

cimport numpy as cnp
from cython cimport floating
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t

from ..common cimport address, prefetch
from ..scratch cimport Scratch

cnp.import_array()

cdef enum:
    POOL = 64  # rows that walk together, so that their memory reads overlap

cdef extern from "math.h":
    bint isunordered(double x, double y) noexcept nogil

# A node's own question. A leaf is its own left child, with a threshold that nothing exceeds.
cdef struct Step:
    double threshold
    int32_t feature
    int32_t left

# The value of a row's feature is at origins[feature] + row * stride.
cdef struct Cells:
    const char** origins
    Py_ssize_t stride
    const char* ahead  # the next line to prefetch; NULL unless rows are short and adjacent


cdef inline double cell(
    const Cells* cells, Py_ssize_t row, Py_ssize_t feature, const floating* kind
) noexcept nogil:
    return (<const floating*>(cells.origins[feature] + row * cells.stride))[0]


cdef class Source:
    """Where the values of some rows are in memory."""

    cdef object arrays
    cdef Scratch origins
    cdef Cells cells
    cdef bint is_double

    def __init__(self, data, Py_ssize_t n_features):
        """`data` is a matrix, or a dict from feature to contiguous column; all of one dtype."""
        cdef cnp.ndarray array
        cdef Py_ssize_t feature
        self.arrays, self.origins = data, Scratch()
        self.cells.origins = <const char**>self.origins.reserve(sizeof(char*) * n_features)
        if isinstance(data, dict):
            for feature, array in data.items():
                self.cells.origins[feature] = <const char*>address(array)
                self.cells.stride = cnp.PyArray_ITEMSIZE(array)
            self.is_double = self.cells.stride == sizeof(double)
        else:
            array = data
            for feature in range(n_features):
                self.cells.origins[feature] = cnp.PyArray_BYTES(array) + feature * array.strides[1]
            self.cells.stride = array.strides[0]
            if 0 < array.strides[1] < array.strides[0] <= 256:
                self.cells.ahead = self.cells.origins[0]
            self.is_double = cnp.PyArray_ITEMSIZE(array) == sizeof(double)


cdef class Walker:
    """A tree in the form that is quickest to walk. Threads may share it."""

    cdef Scratch memory
    cdef Step* steps
    cdef Py_ssize_t stride  # the levels that rows walk before those at leaves are replaced
    cdef const uint8_t[::1] missing_left, flipped, level_left
    cdef const int64_t[::1] question_start, feature, level_start, level_code
    cdef const double[::1] threshold

    def __init__(self, tree):
        cdef const uint8_t[::1] is_split = tree.is_split.view(np.uint8)
        cdef Py_ssize_t node, split = 0
        questions = tree.questions
        self.missing_left = tree.missing_left.view(np.uint8)
        self.question_start = np.ascontiguousarray(tree.question_start, np.int64)
        self.feature = np.ascontiguousarray(questions.feature, np.int64)
        self.threshold = questions.threshold
        self.flipped = questions.flipped.view(np.uint8)
        self.level_start = np.ascontiguousarray(questions.level_start, np.int64)
        self.level_code = np.ascontiguousarray(questions.level_code, np.int64)
        self.level_left = questions.level_left.view(np.uint8)
        self.stride = tree.max_depth if tree.max_depth <= 12 else 5
        self.memory = Scratch()
        self.steps = <Step*>self.memory.reserve(sizeof(Step) * is_split.shape[0])
        cdef Py_ssize_t question, readable = self.feature[0] if self.stride else 0
        with nogil:
            for node in range(is_split.shape[0]):
                if is_split[node]:
                    question = self.question_start[split]
                    self.steps[node] = Step(
                        self.threshold[question], self.feature[question], 2 * split + 1
                    )
                    split += 1
                else:
                    self.steps[node] = Step(INFINITY, readable, node)

    def apply(self, Source source, Py_ssize_t start, cnp.ndarray leaves):
        """Write the leaves, as int64, of the rows from `start` on."""
        cdef int64_t* leaf = <int64_t*>address(leaves)
        cdef Py_ssize_t n = leaves.shape[0]
        with nogil:
            if source.is_double:
                descend(self, source.cells, start, n, leaf, <double*>NULL)
            else:
                descend(self, source.cells, start, n, leaf, <float*>NULL)

    def apply_sparse(
        self,
        const floating[::1] values,
        const int32_t[::1] features,
        const int64_t[::1] starts,
        Py_ssize_t n_features,
        int64_t[::1] leaves,
    ):
        """Write the leaves of compressed rows; row i has the cells starts[i]:starts[i + 1]."""
        dense = np.zeros((1, n_features))
        cdef double[::1] row = dense[0]
        cdef Source source = Source(dense, n_features)
        cdef Py_ssize_t i, k
        with nogil:
            for i in range(leaves.shape[0]):
                for k in range(starts[i], starts[i + 1]):
                    row[features[k]] = values[k]
                descend(self, source.cells, 0, 1, &leaves[i], <double*>NULL)
                for k in range(starts[i], starts[i + 1]):
                    row[features[k]] = 0


cdef int ask(
    Walker walker, Py_ssize_t node, Cells cells, Py_ssize_t row, const floating* kind
) noexcept nogil:
    """Return 1 if the row goes right, by the whole routing rule."""
    if walker.steps[node].left == node:
        return 0
    cdef Py_ssize_t split = walker.steps[node].left >> 1
    cdef Py_ssize_t question, low, half, n
    cdef double value
    for question in range(walker.question_start[split], walker.question_start[split + 1]):
        value = cell(&cells, row, walker.feature[question], kind)
        if isnan(value):
            continue
        if not isnan(walker.threshold[question]):
            return (value > walker.threshold[question]) ^ walker.flipped[question]
        low = walker.level_start[question]
        n = walker.level_start[question + 1] - low
        while n > 1:
            half = n >> 1
            low += half if walker.level_code[low + half] <= value else 0
            n -= half
        if n and walker.level_code[low] == value:
            return not walker.level_left[low]
    return not walker.missing_left[split]


cdef inline const char* fetch_ahead(Cells cells, Py_ssize_t row) noexcept nogil:
    """Prefetch a few more lines of a row-major matrix, up to this row."""
    for _ in range(16 if cells.ahead else 0):
        if cells.ahead >= cells.origins[0] + row * cells.stride:
            break
        prefetch(cells.ahead)
        cells.ahead += 64
    return cells.ahead


cdef inline void descend(
    Walker walker,
    Cells cells,
    Py_ssize_t first,
    Py_ssize_t n,
    int64_t* leaves,
    const floating* kind,
) noexcept nogil:
    """Walk a pool of rows in step and without branches, replacing those that reach leaves."""
    cdef int32_t nodes[POOL]
    cdef Py_ssize_t offsets[POOL]
    cdef Py_ssize_t rows[POOL]
    cdef const Step* steps = walker.steps
    cdef const Step* step
    cdef const char** origins = cells.origins
    cdef Py_ssize_t i, row, node, size = 0, started = 0
    cdef double value
    cdef int right
    if cells.ahead:
        cells.ahead += (first + POOL) * cells.stride
    while size or started < n:
        while size < POOL and started < n:
            nodes[size], rows[size], offsets[size] = 0, started, (first + started) * cells.stride
            size, started = size + 1, started + 1
        for _ in range(walker.stride):
            for i in range(size):
                step = steps + nodes[i]
                value = (<const floating*>(origins[step.feature] + offsets[i]))[0]
                right = value > step.threshold
                if isunordered(value, step.threshold):
                    right = ask(walker, nodes[i], cells, first + rows[i], kind)
                nodes[i] = step.left + right
            cells.ahead = fetch_ahead(cells, first + min(started + 2 * POOL, n))
        row, size = size, 0
        for i in range(row):
            node = leaves[rows[i]] = nodes[i]
            nodes[size], rows[size], offsets[size] = node, rows[i], offsets[i]
            size += steps[node].left != node


def linear_values(linear, Source source, const int64_t[::1] rows, const int64_t[::1] nodes):
    """Return what the linear model of nodes[i] predicts for rows[i]."""
    cdef const int64_t[::1] features = np.ascontiguousarray(linear.features, np.int64)
    cdef const double[::1] fill = linear.fill, level = linear.level
    cdef const double[::1] y_low = linear.y_low, y_high = linear.y_high
    cdef const double[:, ::1] slope = linear.slope, centre = linear.centre
    cdef const double[:, ::1] x_low = linear.x_low, x_high = linear.x_high
    result = np.empty(rows.shape[0])
    cdef double[::1] values = result
    cdef Py_ssize_t i, j, node
    cdef double x, y
    with nogil:
        for i in range(rows.shape[0]):
            node, y = nodes[i], level[nodes[i]]
            for j in range(features.shape[0]):
                if slope[node, j] == 0:
                    continue
                if source.is_double:
                    x = cell(&source.cells, rows[i], features[j], <double*>NULL)
                else:
                    x = cell(&source.cells, rows[i], features[j], <float*>NULL)
                x = min(max(fill[j] if isnan(x) else x, x_low[node, j]), x_high[node, j])
                y += slope[node, j] * (x - centre[node, j])
            values[i] = min(max(y, y_low[node]), y_high[node])
    return result

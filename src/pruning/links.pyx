"""Find the alpha at which cost-complexity pruning removes each split."""

import numpy as np

from libc.stdint cimport int64_t


cdef struct Group:
    # Connected splits that are pruned together, at their mean gain. Each is named by its top split.
    double total
    double count
    double mean
    # The heap of the groups that hang below it, strongest first.
    int64_t below
    # Its two branches in the skew heap that it is in itself.
    int64_t first
    int64_t second


def collapse_alphas(const int64_t[::1] parent, const double[::1] gains):
    """Return each split's alpha, given the split above it, which comes earlier, and its gain.

    A split that is weaker than a group below it stays for that group's sake. So from the bottom up,
    each split takes in the strongest group below it for as long as that raises its mean gain.
    Then no split outlasts the one above it, and none goes before alpha 0.
    """
    cdef Py_ssize_t n = gains.shape[0], i
    result = np.empty(n)
    if not n:
        return result
    cdef double[::1] alphas = result
    cdef int64_t[::1] memory = np.full(n * sizeof(Group) // 8, -1, np.int64)
    cdef Group* groups = <Group*>&memory[0]
    cdef Group* group
    cdef Group* strongest
    with nogil:
        for i in range(n - 1, -1, -1):
            group = groups + i
            group.total = group.mean = gains[i]
            group.count = 1
            while group.below >= 0 and groups[group.below].mean > group.mean:
                strongest = groups + group.below
                group.total += strongest.total
                group.count += strongest.count
                group.mean = group.total / group.count
                group.below = _merge(groups, strongest.first, strongest.second)
                group.below = _merge(groups, group.below, strongest.below)
            if i:
                groups[parent[i]].below = _merge(groups, groups[parent[i]].below, i)
        for i in range(n):
            alphas[i] = max(groups[i].mean, 0.0)
            if i:
                alphas[i] = min(alphas[i], alphas[parent[i]])
    return result


cdef inline int64_t _merge(Group* groups, int64_t one, int64_t other) noexcept nogil:
    """Join two heaps, where -1 is an empty one, and return the top."""
    cdef int64_t top, rest
    cdef int64_t* link = &top
    while one >= 0 and other >= 0:
        if groups[other].mean > groups[one].mean:
            one, other = other, one
        link[0] = one
        rest = groups[one].second
        groups[one].second = groups[one].first
        link = &groups[one].first
        one = rest
    link[0] = max(one, other)
    return top

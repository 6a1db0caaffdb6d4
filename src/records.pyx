"""The kernels' records and constants, for the Python layer."""

import numpy as np

from .common cimport LEFT, NO_ROW, UNKNOWN, ZERO_ROW, Listed, Node, Split

cdef Node node
cdef Split split
cdef Listed listed

NODE = np.asarray(<Node[:1]>&node).dtype
SPLIT = np.asarray(<Split[:1]>&split).dtype
LISTED = np.asarray(<Listed[:1]>&listed).dtype

CODES = {"left": LEFT, "unknown": UNKNOWN, "zero_row": ZERO_ROW, "no_row": NO_ROW}

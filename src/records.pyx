"""The kernels' records and constants, for the Python layer."""

import numpy as np

from .common cimport LEFT, NO_ROW, UNKNOWN, ZERO_ROW

NODE = np.dtype({"names": ["start", "size", "weight", "impurity", "ceiling", "step"],
                 "formats": ["i4", "i4", "f8", "f8", "f8", "f8"]}, align=True)
SPLIT = np.dtype({"names": "gain margin feature cut below above missing flipped".split(),
                  "formats": "f8 f4 i4 i4 i4 i4 i2 i2".split()}, align=True)
LISTED = np.dtype([(name, "i4") for name in ("node", "rank", "row", "side")], align=True)

CODES = {"left": LEFT, "unknown": UNKNOWN, "zero_row": ZERO_ROW, "no_row": NO_ROW}

from typing import Any

import numpy as np

NODE: np.dtype[Any]
SPLIT: np.dtype[Any]
LISTED: np.dtype[Any]
CODES: dict[str, int]

"""A line of progress for fits that last more than a few seconds."""

import sys
import time
from typing import Self

QUIET_SECONDS = 2.0
REFRESH_SECONDS = 0.25


class Progress:
    """Rewrites one line on standard error."""

    def __init__(self, verbose: bool | None) -> None:
        if verbose is None:
            verbose = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._started = time.monotonic()
        self._due = self._started + QUIET_SECONDS if verbose else float("inf")
        self._width = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        if self._width:
            self._write("stopped" if failure else "done", "\n")

    def show(self, status: str) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + REFRESH_SECONDS
            self._write(status, "")

    def _write(self, status: str, end: str) -> None:
        line = f"fastcart: {status} ({time.monotonic() - self._started:.0f} s)"
        print("\r" + line.ljust(self._width), end=end, file=sys.stderr, flush=True)
        self._width = len(line)

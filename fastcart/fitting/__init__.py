"""One call of ``fit``: read, grow, prune, choose."""

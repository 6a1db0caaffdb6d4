"""Growing a tree: the loop, its stopping rules and constraints, and look-ahead."""

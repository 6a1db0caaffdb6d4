"""Growing a large tree: the loop, its stopping rules and its constraints."""

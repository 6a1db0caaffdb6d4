"""A tree as flat arrays, and the routing of rows down it."""

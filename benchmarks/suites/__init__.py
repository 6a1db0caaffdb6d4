"""A suite is a function that lists cases, runs them, prints their table and records its targets."""

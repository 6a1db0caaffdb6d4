"""What a fit needs from the machine: threads, memory, work files and a line of progress."""

"""Ways to read and see a fitted tree. All of them render the `conditions` of its splits."""

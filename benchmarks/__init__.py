"""fastcart beside its peers: run ``python -m benchmarks --help`` in a checkout."""

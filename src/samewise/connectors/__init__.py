"""Sources of data: one module for each, behind the contract in `base` and `hashing`."""

"""The library: what `samewise` exports, and what the command line calls."""

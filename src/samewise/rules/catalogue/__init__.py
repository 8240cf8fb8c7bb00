"""The built-in rules, one family to a module."""

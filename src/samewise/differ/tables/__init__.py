"""Many tables in one diff: which go together, with which options, and what they come to."""

"""Files, alone or as the parts of one container."""

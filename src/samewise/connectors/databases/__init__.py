"""Databases that are asked in their own SQL, and whose rows reach the engine as Arrow."""

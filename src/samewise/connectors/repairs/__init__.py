"""How each database spells the statements of a repair. Nothing here runs one."""

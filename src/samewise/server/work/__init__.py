"""What workers do: operations, notifications and upkeep. Any number may run, and any may be killed."""

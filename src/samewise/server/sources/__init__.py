"""Reading users' data. It is always done in a child process, which never sees the store."""

"""Spark as the engine, in this process or through Spark Connect. It runs the same SQL as the embedded one."""

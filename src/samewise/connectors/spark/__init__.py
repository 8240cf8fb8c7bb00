"""What Spark's executors read for themselves: DataFrames, catalogue tables and files."""

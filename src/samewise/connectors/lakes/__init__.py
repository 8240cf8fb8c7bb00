"""Object stores, and the Delta and Iceberg tables in them or on disk."""

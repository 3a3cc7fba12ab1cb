"""Running a job over many items, on every core or on a cluster."""

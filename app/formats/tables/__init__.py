"""Write a table as CSV, xlsx or PDF. `table` defines the columns once, and each writer follows it."""

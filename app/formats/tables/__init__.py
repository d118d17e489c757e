"""Write a table as a file. `table` defines the columns once, and each writer follows it."""

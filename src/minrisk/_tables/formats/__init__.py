"""Files: finding the table in one, and writing a table to one."""

"""All SQL. What is particular to one database stays in its dialect module."""

"""The tables of trials, reports and other evidence."""

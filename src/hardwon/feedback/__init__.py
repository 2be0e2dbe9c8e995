"""A message in; its verdict, rules and facts out. No SQL."""

"""Machine tests of a draft or a tool call: read from a rule, run, and where it is safe, mended."""

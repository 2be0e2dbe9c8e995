"""Run cases against an agent, grade them, and say how sure the result is."""

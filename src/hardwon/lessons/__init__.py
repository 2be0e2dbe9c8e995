"""Lessons: how they relate, and the only code that writes one."""

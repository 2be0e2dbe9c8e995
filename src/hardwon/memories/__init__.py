"""Memories, and the facts that are drawn from messages."""

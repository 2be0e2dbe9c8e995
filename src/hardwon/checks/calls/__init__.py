"""Checks on tool calls. A hook runs them before every call, so they import little, and nothing that is slow."""

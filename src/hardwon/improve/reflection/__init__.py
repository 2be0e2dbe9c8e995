"""Reflect on what went badly, and propose lessons and small edits to workflows."""

from hardwon.improve.reflection.reflecting import propose, reflect

__all__ = ["propose", "reflect"]

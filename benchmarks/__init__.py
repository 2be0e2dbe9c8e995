"""Measurements against public data and peers. Run one with: uv run python -m benchmarks.NAME --data FOLDER"""

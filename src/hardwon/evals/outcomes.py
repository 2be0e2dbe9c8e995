"""Read satisfaction from an episode's row, in the same way for every figure that shows it."""

from collections.abc import Mapping
from typing import Any


def satisfaction_of(row: Any) -> float | None:
    """From 1 to 5: the outcome's own figure, else the user's verdict on that scale."""
    given = number_in(row.outcome_metadata, "satisfaction", 1, 5)
    return given if given is not None or row.rating is None else 1 + 4 * float(row.rating)


def number_in(metadata: Mapping[str, Any], key: str, low: float, high: float) -> float | None:
    value = metadata.get(key)
    return float(value) if type(value) in (int, float) and low <= value <= high else None  # type: ignore[arg-type, operator]

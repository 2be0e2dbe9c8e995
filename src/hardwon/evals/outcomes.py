"""Read success and satisfaction from an episode's row, in the same way for every figure that shows them."""

from collections.abc import Mapping
from typing import Any


def success_of(row: Any) -> bool | None:
    """As `EpisodeRecord.success`, for a row."""
    if row.success is not None:
        return bool(row.success)
    value = row.rating if row.score is None else row.score
    return None if value is None else bool(value > 0.5)


def satisfaction_of(row: Any) -> float | None:
    """From 1 to 5: the outcome's own figure, else the user's verdict on that scale."""
    given = number_in(row.outcome_metadata, "satisfaction", 1, 5)
    return given if given is not None or row.rating is None else 1 + 4 * float(row.rating)


def number_in(metadata: Mapping[str, Any], key: str, low: float, high: float) -> float | None:
    value = metadata.get(key)
    return float(value) if type(value) in (int, float) and low <= value <= high else None  # type: ignore[arg-type, operator]

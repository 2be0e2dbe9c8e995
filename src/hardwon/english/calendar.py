"""Units of time by their English names: how long one is, and when the present one began."""

from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta


def length_of(unit: str) -> relativedelta:
    months = {"month": 1, "quarter": 3, "year": 12}.get(unit, 0)
    days = {"day": 1, "weekend": 7, "week": 7, "fortnight": 14}.get(unit, 0)
    return relativedelta(months=months, days=days, hours=int(unit == "hour"))


def start_of(unit: str, now: datetime) -> datetime:
    hour = now.replace(minute=0, second=0, microsecond=0)
    day = hour.replace(hour=0)
    return {
        "hour": hour,
        "day": day,
        **dict.fromkeys(("weekend", "week", "fortnight"), day - timedelta(days=day.weekday())),
        "month": day.replace(day=1),
        "quarter": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "year": day.replace(month=1, day=1),
    }[unit]

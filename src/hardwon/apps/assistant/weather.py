"""The weather, from Open-Meteo (https://open-meteo.com/en/docs) or a server with the same API."""

from typing import Any

import httpx2

from hardwon.llm.model import is_web_address
from hardwon.records.errors import InputError
from hardwon.runtime import ToolError

GEOCODING = "https://geocoding-api.open-meteo.com"
FORECAST = "https://api.open-meteo.com"
_SECONDS = 10
# The first of each run of WMO weather codes.
_SKIES = {
    0: "clear",
    1: "mainly clear",
    2: "partly cloudy",
    3: "overcast",
    45: "fog",
    51: "drizzle",
    56: "freezing drizzle",
    61: "rain",
    66: "freezing rain",
    71: "snow",
    80: "rain showers",
    85: "snow showers",
    95: "thunderstorm",
}


class Weather:
    def __init__(self, url: str | None = None) -> None:
        """`url` serves both /v1/search and /v1/forecast. A query in it, such as a key, is sent with each request."""
        if url is not None and not is_web_address(url):
            raise InputError("The weather URL must start with http:// or https://.")
        self._geocoding, self._forecast = url or GEOCODING, url or FORECAST

    def weather(self, place: str) -> str:
        """The weather in a town now, and for three days. Add its country or region after a comma if need be."""
        try:
            town = self._locate(place)
            query = {
                "latitude": town["latitude"],
                "longitude": town["longitude"],
                "current": "temperature_2m,weather_code,wind_speed_10m",
                "daily": "weather_code,temperature_2m_min,temperature_2m_max",
                "forecast_days": 3,
                "timezone": "auto",
            }
            return _report(town, _get(self._forecast, "forecast", query))
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ToolError("The weather service's answer is not in Open-Meteo's format.") from error

    def _locate(self, place: str) -> Any:
        name, _, region = (part.strip() for part in place[:200].partition(","))
        towns = _get(self._geocoding, "search", {"name": name, "count": 10}).get("results")
        if not towns:
            raise ToolError(f"The weather service knows no place called {name!r}.")
        regions = ("country", "country_code", "admin1")
        within = (it for it in towns if region.casefold() in {str(it.get(key)).casefold() for key in regions})
        return next(within, towns[0])


def _get(server: str, endpoint: str, query: dict[str, Any]) -> Any:
    root = httpx2.URL(server)
    url = root.copy_with(path=f"{root.path.rstrip('/').removesuffix('/v1')}/v1/{endpoint}").copy_merge_params(query)
    try:
        response = httpx2.get(url, timeout=_SECONDS)
    except httpx2.HTTPError as error:
        raise ToolError(f"The weather service cannot be reached ({type(error).__name__}).") from error
    if not response.is_success:
        raise ToolError(f"The weather service answered with HTTP {response.status_code}.")
    return response.json()


def _report(town: Any, forecast: Any) -> str:
    now, daily = forecast["current"], forecast.get("daily", {})
    where = ", ".join(filter(None, (town["name"], town.get("country"))))
    wind = f", wind {now['wind_speed_10m']} km/h" if "wind_speed_10m" in now else ""
    columns = (daily.get(it, ()) for it in ("time", "weather_code", "temperature_2m_min", "temperature_2m_max"))
    days = [f"{day}: {_sky(code)}, {low} to {high} °C." for day, code, low, high in zip(*columns, strict=True)]
    return " ".join([f"{where}: {now['temperature_2m']} °C, {_sky(now.get('weather_code'))}{wind}.", *days])


def _sky(code: int | None) -> str:
    return "sky unknown" if code is None else _SKIES[max(first for first in _SKIES if first <= code)]

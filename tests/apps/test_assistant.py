import json
import threading
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.apps.assistant.calculator import evaluate
from hardwon.apps.assistant.weather import Weather
from hardwon.runtime import ToolError
from hardwon.testing import call
from tests.providers import ProviderServer

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

TOWNS = [
    {"name": "Paris", "country": "France", "latitude": 48.85, "longitude": 2.35},
    {"name": "Paris", "country": "United States", "admin1": "Texas", "latitude": 33.66, "longitude": -95.56},
]
FORECAST = {
    "current": {"temperature_2m": 11.5, "weather_code": 63, "wind_speed_10m": 9.0},
    "daily": {"time": ["2027-01-02"], "weather_code": [2], "temperature_2m_min": [4], "temperature_2m_max": [12]},
}


@pytest.fixture
def meteo():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            address = urlsplit(self.path)
            server.queries.append(parse_qs(address.query))
            status, body = server.answers[address.path]
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.queries = f"http://127.0.0.1:{server.server_port}", []
        server.answers = {"/v1/search": (200, {"results": TOWNS}), "/v1/forecast": (200, FORECAST)}
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("0.2 * 500", "100"),
        ("20% of 500", "100"),
        ("20 percent of my budget", "100"),
        ("500 * 20%", "100"),
        ("0.1 + 0.2", "0.3"),
        ("$1,200 x 2", "2400"),
        ("max(1,200)", "200"),
        ("-7 % 3", "2"),
        ("-7 // 2", "-4"),
        ("2^64", "18446744073709551616"),
        ("1/3", "0.3333333333333"),
        ("round(2.675, 2)", "2.68"),
        ("sqrt(16) - 4", "0"),
        ("10**60", "1e+60"),
    ],
)
@both_databases
def test_the_calculator_is_right(expression, answer):
    assert evaluate(expression, {"budget": "€500"}) == answer


@pytest.mark.parametrize(
    "expression",
    ["9**9**9", "1e9999", "1/0", "0**-1", "sqrt(-1)", "round(1, 10**9)", "open('x')", "(1).real", "'a'*9", "", "True",
     "1<<99", "-" * 499 + "x", "(" * 240 + "1" + ")" * 240, "1+" * 999, "ln(0)", "abs()"],
)  # fmt: skip
def test_the_calculator_refuses_what_is_not_bounded_arithmetic(expression):
    with pytest.raises(ToolError):
        evaluate(expression, {})


@given(st.integers(-(10**9), 10**9), st.sampled_from(["+", "-", "*", "//", "%"]), st.integers(-999, 999).filter(bool))
def test_the_calculator_agrees_with_exact_arithmetic(left, sign, right):
    exact = {"+": left + right, "-": left - right, "*": left * right, "//": left // right, "%": left % right}

    assert Fraction(evaluate(f"({left}) {sign} ({right})", {})) == exact[sign]


def test_the_weather_is_that_of_the_named_region(meteo):
    report = Weather(f"{meteo.url}/v1?apikey=k").weather("Paris, Texas")

    assert report == "Paris, United States: 11.5 °C, rain, wind 9.0 km/h. 2027-01-02: partly cloudy, 4 to 12 °C."
    assert (meteo.queries[1]["latitude"], meteo.queries[1]["apikey"]) == (["33.66"], ["k"])


def test_a_place_stays_text_in_the_query(meteo):
    Weather(meteo.url).weather("A&count=1#b")

    assert meteo.queries[0] == {"name": ["A&count=1#b"], "count": ["10"]}


@pytest.mark.parametrize(
    ("path", "answer", "said"),
    [
        ("/v1/search", (200, {}), "knows no place"),
        ("/v1/forecast", (503, {}), "503"),
        ("/v1/forecast", (200, []), "format"),
    ],
)
def test_a_failing_weather_service_is_explained(meteo, path, answer, said):
    meteo.answers[path] = answer

    with pytest.raises(ToolError, match=said):
        Weather(meteo.url).weather("Paris")


def test_the_budget_conversation_fits_in_six_steps(cli, hw, tmp_path):
    (tmp_path / "trip.md").write_text("# Porto\nThe hotel costs 80 a night.\n\nThe boiler was serviced.\n")
    hw.agent("assistant").memories.add("The hotel has my booking under Lind", user="una")
    hw.agent("assistant").memories.add("The hotel safe's code is 4711", user="ben")
    script = [
        "Noted.",
        call("search_notes", query="hotel"),
        "Found.",
        call("calculator", expression="budget * 20%"),
        "100",
    ]
    messages = "My budget is 500\nSearch my notes for the hotel\nWhat is 20 percent of my budget?\n"

    with ProviderServer(script) as server:
        options = ["--base-url", server.url, "--user", "una", "--notes", tmp_path, "--session-steps", 6, "--json"]
        _, searched, calculated = cli("chat", "assistant", *options, input=messages).json

    found = "- The hotel has my booking under Lind\n- The hotel costs 80 a night. (trip.md, Porto)"
    assert searched["steps"][0]["result"] == found
    assert (calculated["steps"][0]["result"], calculated["ending"]) == ("100", "replied")


def test_a_missing_notes_file_is_named(cli):
    assert "Cannot read gone.md" in cli("chat", "assistant", "--model", "test", "--notes", "gone.md").err

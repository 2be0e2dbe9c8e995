"""Each provider's real client, against a loopback server."""

import json

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent

from hardwon.llm import LanguageModel, UnusableAnswerError, run_blocking
from hardwon.records.errors import ModelError
from hardwon.testing import call
from tests.providers import HOSTED, KEY, CutOff, ProviderServer, Raw, Refusal, Stall, Status

pytestmark = pytest.mark.filterwarnings("ignore:Sampling parameters")


class City(BaseModel):
    city_name: str


@pytest.fixture(params=[*HOSTED, "local"])
def model(request, provider):
    return LanguageModel(request.param, base_url=provider.url if request.param == "local" else None)


def test_text_comes_back_with_its_tokens_and_a_cost_where_there_is_a_price(model, provider):
    answer = model.ask("Say hello", instructions="Be brief", max_tokens=333)

    assert (answer.value, answer.input_tokens, answer.output_tokens) == ("Hello", 11, 7)
    assert answer.cost is None if model.name == "local" else 0 < answer.cost < 0.001
    assert all(words in json.dumps(provider.requests[0].body) for words in ("Say hello", "Be brief", "333"))


def test_typed_output_sends_a_schema_and_no_tools(model, provider):
    provider.script = ['{"city_name": "Porto"}']

    assert model.extract("Where?", City, temperature=0, seed=1).value == City(city_name="Porto")
    assert "city_name" in json.dumps(provider.requests[0].body)
    assert not provider.requests[0].body.get("tools")


def test_an_agent_can_call_tools_through_the_resolved_model(model, provider):
    def add(a: int, b: int) -> int:
        return a + b

    provider.script = [call("add", a=40_000, b=321), "Done"]

    result = run_blocking(Agent(model.resolve(), tools=[add]).run("Add", model_settings=model.settings()))

    assert result.output == "Done"
    assert "40321" in json.dumps(provider.requests[1].body)


def test_a_passing_429_or_5xx_is_retried(model, provider):
    provider.script = [Status(429), Status(503), "Hello"]

    assert model.ask("Hi").value == "Hello"


@pytest.mark.parametrize(
    ("code", "requests", "cause"),
    [(429, 3, "rate limited"), (500, 3, "failed on the server"), (401, 1, r"Check the key in \w+_API_KEY")],
)
def test_a_lasting_failure_ends_with_its_cause_and_without_the_key(model, provider, code, requests, cause):
    provider.script = [Status(code, f"No luck with {KEY}\x1b[2J")]

    with pytest.raises(ModelError, match=cause) as raised:
        model.ask("Hi")

    assert len(provider.requests) == requests
    assert f"HTTP {code}: No luck with *** [2J" in str(raised.value)


@pytest.mark.parametrize("stall", [Stall(), Stall(drip=True)])
def test_the_timeout_bounds_a_stalled_call(model, provider, stall):
    provider.script = [stall]
    model.timeout = 0.15

    with pytest.raises(ModelError, match="timed out"):
        model.ask("Hi")
    assert len(provider.requests) <= 1


@pytest.mark.parametrize(("entry", "cause"), [(CutOff('{"city_name": "Po'), "cut off"), (Refusal(), "refusal")])
def test_a_cut_off_answer_or_a_refusal_is_named_and_not_paid_for_twice(model, provider, entry, cause):
    provider.script = [entry]

    with pytest.raises(UnusableAnswerError, match=cause) as raised:
        model.extract("Where?", City)
    assert (len(provider.requests), raised.value.spent.output_tokens) == (1, 7)


def test_cut_off_text_is_returned_and_marked(model, provider):
    provider.script = [CutOff("Once upon")]

    answer = model.ask("Tell a story", max_tokens=2)

    assert (answer.value, answer.truncated) == ("Once upon", True)


@pytest.mark.parametrize("entry", [Raw("<html>Sign in</html>", "text/html"), Raw("{}")])
def test_a_server_that_is_not_a_model_is_a_model_error(model, provider, entry):
    provider.script = [entry]

    with pytest.raises(ModelError, match=model.name):
        model.ask("Hi")


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("name", HOSTED)
def test_a_missing_key_names_the_variable_to_set(name, blank, provider, monkeypatch):
    variable = f"{name.split(':')[0].removesuffix('-chat').upper()}_API_KEY"
    for unset in (variable, "GEMINI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(unset, raising=False)
    if blank:
        monkeypatch.setenv(variable, "")

    with pytest.raises(ModelError, match=f"set the {variable} environment variable"):
        LanguageModel(name).resolve()


@pytest.mark.parametrize(
    ("name", "sent"), [("qwen3:8b", "qwen3:8b"), ("openai:org/tiny", "org/tiny"), (None, "default")]
)
def test_a_compatible_server_takes_any_name_and_never_sees_the_openai_account(name, sent, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", KEY)

    (LanguageModel(name, base_url=provider.url) if name else LanguageModel(provider.url)).ask("Hi", max_tokens=5)

    (request,) = provider.requests
    assert (request.path, request.body["model"], request.body["max_tokens"]) == ("/v1/chat/completions", sent, 5)
    assert KEY not in str(request.headers)


def test_a_compatible_server_gets_its_own_key(provider, monkeypatch):
    monkeypatch.setenv("HARDWON_MODEL_API_KEY", "for-this-server")

    LanguageModel(provider.url).ask("Hi")

    assert provider.requests[0].headers["authorization"] == "Bearer for-this-server"


def test_a_server_that_is_down_is_named_without_its_password(provider):
    with ProviderServer() as stopped:
        url = stopped.url

    with pytest.raises(ModelError, match=f"{stopped.server_port}/v1 could not connect") as raised:
        LanguageModel(url.replace("//", "//me:swordfish@")).ask("Hi")
    assert "swordfish" not in str(raised.value)

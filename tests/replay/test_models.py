import re

import pytest

from hardwon import Hardwon, ModelError
from hardwon.replay import ReplayOptions, replay
from hardwon.testing import ScriptedModel

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

LEARNED = [("My card was stolen", "card"), ("Forgot my password", "login")]


def follows_the_suggestion(request):
    suggested = re.search(r'"(\w+)" \(confidence', request.prompt)
    return {"answer": suggested[1] if suggested else "card"}


def run(db, model, file, **options):
    with Hardwon(db, model=model) as hw:
        return replay(hw.agent()._env, file, ReplayOptions(**{"model_rows": 100, **options}))


@both_databases
def test_the_arms_differ_only_by_the_briefing(db, table):
    model = ScriptedModel([follows_the_suggestion], repeat=True)
    test = table([("Someone stole my card", "card"), ("Reset my password", "login")], name="test.csv")

    arms = run(db, model, table(LEARNED), test=test).model

    assert (arms.rows, arms.without_briefing, arms.with_briefing) == (2, 0.5, 1)
    assert len(set(model.instructions)) == 1
    assert "card\nlogin" in model.instructions[0]
    assert all(request.schema["properties"]["answer"]["enum"] == ["card", "login"] for request in model.requests)
    assert ["<briefing>" in prompt for prompt in model.prompts] == [False, False, True, True]


def test_a_rerun_never_shows_the_model_a_rows_own_answer(db, table):
    model = ScriptedModel([follows_the_suggestion], repeat=True)
    assert run(db, model, table(LEARNED), model_rows=0).model is None

    assert run(db, model, table(LEARNED)).model.with_briefing == 0.5
    assert not any("login" in prompt for prompt in model.prompts)


def test_only_so_many_rows_are_asked_and_nonsense_counts_as_wrong(db, table, tickets):
    arms = run(db, ScriptedModel([{"answer": "no such queue"}], repeat=True), table(tickets[:9]), model_rows=3).model

    assert (arms.rows, arms.with_briefing, arms.failures) == (3, 0, 6)


def test_a_model_that_is_down_stops_the_replay_before_anything_is_learned(db, hw, table):
    with pytest.raises(ModelError):
        run(db, ScriptedModel([ConnectionError], repeat=True), table(LEARNED))

    assert not list(hw.agent().episodes.list())

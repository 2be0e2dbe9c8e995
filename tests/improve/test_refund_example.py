import re
import runpy
from pathlib import Path

import pytest

from hardwon import Hardwon
from hardwon.runtime import Runtime, Tool
from hardwon.testing import ScriptedModel, call

pytestmark = pytest.mark.only_on("sqlite")

EXAMPLE = Path(__file__).parents[2] / "examples/refund_workflow.py"


def test_the_refund_example_finds_the_theme_and_promotes_version_two_with_approvals_in_force(db, capsys, monkeypatch):
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    runpy.run_path(str(EXAMPLE))["main"](["--db", str(db), "--cases", "40"])

    out = capsys.readouterr().out
    themes = " ".join(re.findall(r"^- (.*): \d+ of \d+ went badly", out, re.MULTILINE))
    paid, asked = re.findall(r"Refunds paid: (\d+)\. Approvals asked of the manager: (\d+)", out)[0]
    assert "SCRIPTED" in out
    assert "loyal" in themes
    assert "broken" in themes
    assert paid == asked != "0"
    with Hardwon(db, embedder=None) as hardwon:
        shop = hardwon.agent("shop")
        first, second = shop.workflows.results("refunds")
        live = shop.workflows.get("refunds")
        refunds = [step for it in shop.episodes.list(all_users=True) for step in it.steps if step.tool == "refund"]
    assert (live.version, second.episodes) == (2, 32)
    assert "A manager must approve every refund." in live.text
    assert live.episodes
    assert second.success > first.success + 0.3
    assert [step.approved for step in refunds] == [True] * int(paid)


def test_on_a_model_the_example_promotes_that_models_own_edits(db, capsys):
    example = runpy.run_path(str(EXAMPLE))
    rule = "Refund within 30 days, or at any time for a gold member or a defect."

    def answer(request):
        if request.schema:
            return {"step": 2, "text": rule} if "step" in request.schema["properties"] else {"instruction": "Be kind."}
        order = shop.orders[int(re.findall(r"order (\d+)", request.prompt)[0])]
        allowed = order.days <= 30 or (rule in repr(request.messages) and order.deserves_refund)
        return call("refund", order=order.number) if allowed and not request.tool_results else "That is all."

    shop, model = example["Shop"](), ScriptedModel([answer], repeat=True)
    with Hardwon(db, model=model, embedder=None) as hardwon:
        agent = hardwon.agent("shop")
        runtime = Runtime(agent, model, tools=[Tool(shop.refund, approval=True)])

        example["run"](agent, runtime, shop, customers=8, cases=40)

        assert agent.workflows.get("refunds").text.splitlines()[1:] == [
            f"2. {rule}",
            "3. A manager must approve every refund.",
        ]
    assert "Refunds paid: 8. Approvals asked of the manager: 8." in capsys.readouterr().out

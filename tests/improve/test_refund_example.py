import re
import runpy
from pathlib import Path

from hardwon import Hardwon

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

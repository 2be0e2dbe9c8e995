import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon import ConflictError, Hardwon, NotFoundError
from hardwon.store.tables.workflows import Tally
from hardwon.workflows.rollbacks import is_worse


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        hardwon.agent("support").workflows.save("refunds", "1. Check the order.\n2. Refuse after 30 days.")
        yield hardwon


def live(agent, count, **outcome):
    episodes = [agent.begin("Refund order 7", workflow="refunds", user="una") for _ in range(count)]
    for episode in episodes if outcome else ():
        episode.outcome(**outcome)
    return episodes


def promote(agent):
    agent.workflows.approve("refunds", version=agent.workflows.propose("refunds", "1. Refund it.").version)


def statuses(agent):
    return [it.status for it in agent.workflows.versions("refunds")]


def test_a_version_shows_its_diff_from_its_parent(agent):
    agent.workflows.save("refunds", "1. Check the order.\n2. Refuse after 60 days.")

    assert agent.workflows.diff("refunds").splitlines() == [
        "--- version 1",
        "+++ version 2",
        "@@ -1,2 +1,2 @@",
        " 1. Check the order.",
        "-2. Refuse after 30 days.",
        "+2. Refuse after 60 days.",
    ]
    assert "+1. Check the order." in agent.workflows.diff("refunds", version=1)
    with pytest.raises(NotFoundError, match="no version 9"):
        agent.workflows.diff("refunds", against=9)


def test_success_and_satisfaction_come_from_the_episodes_of_each_version(agent):
    live(agent, 3, success=False, metadata={"satisfaction": 2})
    live(agent, 1, score=0.9, metadata={"satisfaction": "high"})
    late = live(agent, 2)
    agent.workflows.save("refunds", "1. Refund it.")
    late[0].outcome(success=True, metadata={"satisfaction": 4})

    first, second = agent.workflows.results("refunds")

    assert (first.episodes, first.judged, first.success, first.rated, first.satisfaction) == (6, 5, 0.4, 4, 2.5)
    assert (second.episodes, second.success, second.satisfaction) == (0, None, None)


def test_a_rollback_goes_to_the_parent_and_can_be_undone(agent):
    with pytest.raises(ConflictError, match="was live before"):
        agent.workflows.rollback("refunds")
    agent.workflows.propose("refunds", "Never tried.")
    agent.workflows.save("refunds", "1. Refund it.")
    with pytest.raises(ConflictError, match="never been live"):
        agent.workflows.rollback("refunds", to=2)

    change = agent.workflows.rollback("refunds")

    assert agent.brief("Refund order 7", workflow="refunds").workflow.version == 1
    agent.undo(change.id)
    assert statuses(agent) == ["replaced", "candidate", "live"]


def test_of_two_writers_only_one_wins(agent):
    rivals = [agent.workflows.propose("refunds", f"Way {number}.", pending=True) for number in range(6)]

    with ThreadPoolExecutor(6) as pool:
        tries = [pool.submit(agent.workflows.approve, "refunds", version=it.version) for it in rivals]

    assert sum(isinstance(it.exception(), ConflictError) for it in tries) == 5
    assert statuses(agent).count("live") == 1


def test_a_rejected_version_cannot_then_be_approved(agent):
    agent.workflows.propose("refunds", "1. Refund it.", pending=True)
    agent.workflows.reject("refunds", version=2)

    with pytest.raises(ConflictError, match="is rejected"):
        agent.workflows.approve("refunds", version=2)
    assert (statuses(agent), agent.workflows.pending()) == (["live", "rejected"], [])


def test_a_promotion_that_does_worse_live_is_rolled_back_once(agent):
    live(agent, 15, success=True)
    promote(agent)

    live(agent, 10, success=False)

    change = agent.changes()[-1]
    assert (statuses(agent), change.action, change.by) == (["live", "rejected"], "rolled back", "inferred")
    agent.undo(change.id)
    live(agent, 10, success=False)
    assert statuses(agent) == ["replaced", "live"]


def test_an_operators_own_version_is_never_rolled_back(agent):
    live(agent, 15, success=True)
    agent.workflows.save("refunds", "1. Refund it.")
    live(agent, 10, success=False)
    assert statuses(agent) == ["replaced", "live"]


def test_one_outcome_corrected_again_and_again_rolls_nothing_back(agent):
    live(agent, 15, success=True)
    promote(agent)
    (episode,) = live(agent, 1)

    for score in [0, 0.1] * 10:
        episode.outcome(score=score)

    assert statuses(agent) == ["replaced", "live"]


@pytest.mark.parametrize(("success", "fewest", "most"), [(0.7, 0, 10), (0.9, 0, 0), (0.4, 180, 200)])
def test_the_rollback_test_may_be_run_after_every_episode(success, fewest, most):
    dice = random.Random(0)

    def is_rolled_back():
        parent, total = Tally(100, sum(dice.random() < 0.7 for _ in range(100))), 0
        return any(is_worse(Tally(n, total := total + (dice.random() < success)), parent) for n in range(1, 500))

    assert fewest <= sum(is_rolled_back() for _ in range(200)) <= most


def test_the_commands_look_after_versions(agent, cli, monkeypatch):
    monkeypatch.setenv("HARDWON_AGENT", "support")
    monkeypatch.setenv("HARDWON_EMBEDDER", "none")
    live(agent, 2, success=True, metadata={"satisfaction": 5})
    for text in ("1. Refund it.", "1. Refuse it."):
        agent.workflows.propose("refunds", text, pending=True)

    assert [it["version"] for it in cli("workflows", "--pending", "--json").json] == [2, 3]
    assert "+1. Refund it." in cli("workflows", "diff", "refunds", "--version", 2).out
    assert "Rejected" in cli("workflows", "reject", "refunds", 3).out
    assert "Version 2 of refunds is live" in cli("workflows", "approve", "refunds", 2).out
    assert "is now 2, not 1" in cli("workflows", "save", "refunds", "Mine.", "--parent", 1).err
    assert "Version 1 of refunds is live" in cli("workflows", "rollback", "refunds").out
    assert "100% of 2 (34% to 100%)  5.0 from 2" in cli("workflows", "versions", "refunds").out


def test_a_version_s_satisfaction_is_the_one_in_the_report(agent):
    agent.workflows.save("returns", "1. Ask for the receipt.")
    first, second, third = (agent.begin(f"Return {number}", workflow="returns") for number in range(3))
    first.outcome(success=True, metadata={"satisfaction": 5})
    second.outcome(success=True, metadata={"satisfaction": 99})
    third.feedback(rating=2)

    (results,) = agent.workflows.results("returns")
    (reported,) = (it for it in agent.report().versions if it.workflow == "returns")

    assert results.satisfaction == reported.figures.satisfaction.value == 3.5

"""Take an upload back."""

import json
import re
from datetime import UTC, datetime

import pytest

from hardwon.api.internal.listings import Listings
from hardwon.api.internal.replays import PlannedReplay
from hardwon.records.errors import ConflictError, NotAllowedError
from tests.server.world import records


def chat(user, *said):
    turns = [[{"role": "user", "content": it}, {"role": "assistant", "content": "Noted."}] for it in said]
    return json.dumps({"user": user, "at": "2024-01-01", "messages": [it for turn in turns for it in turn]})


def upload(agent, path, *lines, progress=lambda *_: None):
    path.write_text("\n".join(lines))
    (planned := PlannedReplay(agent, path)).run(progress)
    return planned.change


def test_all_that_an_upload_added_goes_and_what_it_replaced_comes_back(hw, agent, tmp_path):
    agent.observe("Always use emoji. I live in Graz.", user="una", at=datetime(2020, 1, 1, tzinfo=UTC))
    log = chat("una", "I live in Linz now.", "Never use emoji."), chat("ivo", "Hello quokka", "Always sign as Quokka.")
    change = upload(agent, tmp_path / "chats.jsonl", *log)
    assert "Never use emoji" in agent.brief("Hi", user="una").text

    with pytest.raises(NotAllowedError):
        agent.undo(change.id, user="una")
    taken = agent.undo(change.id)

    briefing = agent.brief("Where do I live?", user="una").text
    assert ["Always use emoji" in briefing, "Graz" in briefing] == [True, True]
    assert [it for it in records(hw) if re.search("(?i)quokka|Linz|Never use", it)] == []
    for id in (change.id, taken.id):
        with pytest.raises(ConflictError):
            agent.undo(id)
    upload(agent, tmp_path / "chats.jsonl", *log)
    assert "Quokka" in agent.brief("Hi", user="ivo").text


def test_what_others_wrote_meanwhile_or_built_on_it_stays(agent, tmp_path):
    others = []

    def meanwhile(*_):
        (other := tmp_path / "other.csv").write_text(f"text,label\nLost card {len(others)},cards\n")
        others.append(agent.replay(other))

    log = chat("una", "Hello", "Never use emoji.", "Always sign as Sam.")
    change = upload(agent, tmp_path / "chats.jsonl", log, progress=meanwhile)
    agent.observe("Never use emoji.", user="una")

    taken = agent.undo(change.id)

    assert [it.text for it in agent.lessons.list(user="una", status="all")] == ["Never use emoji."]
    assert len([it for it in agent.episodes.list(all_users=True) if it.user is None]) == len(others) > 2
    assert (taken.evidence["lessons_kept"], taken.evidence["episodes_kept"]) == (1, 1)


@pytest.mark.only_on("sqlite")
def test_a_table_that_is_taken_back_leaves_no_result_with_a_workflow_or_a_lesson(agent, tmp_path):
    agent.workflows.save("cards", "1. Block the lost card.")
    lesson = agent.lessons.propose("Ask for the last four digits", standing=True)
    change = upload(agent, tmp_path / "t.csv", "text,label", *(f"My card {n} is lost,cards" for n in range(6)))
    assert (effect := agent.lessons.effect(lesson.id)).served + effect.withheld == 6

    agent.undo(change.id)

    assert (effect := agent.lessons.effect(lesson.id)).served + effect.withheld == 0
    assert Listings(agent).version_results(agent.workflows.list()) == {}
    assert agent.brief("My card is lost").suggestion is None

import io

import pytest

from hardwon import Hardwon, InputError, NotFoundError
from tests.traces import stored_bytes

WORD = "quillfrost77"


def traces(db, *needles):
    return [needle[:20] for needle in needles if needle in stored_bytes(db)]


def test_erasing_a_user_leaves_no_byte_and_cannot_be_undone(hw, agent, db, encoder):
    agent.memories.add_many([{"text": f"note {number}", "user": "ivo"} for number in range(50)])
    memory = agent.memories.add(f"The cat is called {WORD}", user="una")
    agent.memories.update(memory.id, user="una", text=f"The dog is called {WORD}")
    hw.agent("other").memories.add(WORD, user="una")
    episode = agent.begin(f"Who is {WORD}?", user="una", metadata={WORD: 1})
    episode.step("look_up", result=WORD)
    episode.finish(f"{WORD} is the dog")
    episode.outcome(expected=f"pets of {WORD}", share="example")
    learned = episode.feedback(f"From now on always sign off with {WORD}")
    assert WORD in agent.begin("What is my dog called?", user="una").briefing.text
    neighbour = agent.begin("Who is that?", user="ivo")
    neighbour.finish(neighbour.briefing.suggestion.answer)
    vector = encoder.encode([f"The dog is called {WORD}"])[0].tobytes()[:64]
    assert traces(db, vector)

    with Hardwon(db) as other:
        watching = other.agent("support")
        assert WORD in watching.brief("Who is that?", user="una").text

        counts = hw.erase(user="una")

        assert traces(db, WORD.encode(), vector) == []
        for reader in (agent, watching):
            assert WORD not in repr([reader.brief("Who is the dog?", user=user) for user in ("una", "ivo")])
    assert (counts["memories"], counts["episodes"], counts["lessons"]) == (2, 2, 1)
    assert len(list(agent.memories.list(user="ivo"))) == 50
    with pytest.raises(NotFoundError):
        agent.undo(learned.change.id, user="una")
    with pytest.raises(NotFoundError):
        episode.finish(WORD)
    hw.close()
    assert traces(db, WORD.encode()) == []


def test_what_was_drawn_from_an_erased_user_goes_for_review(hw, agent):
    episode = agent.begin("My kettle broke", user="una")
    lesson = agent.lessons.propose("Ask for a photo of the damage", reason=WORD, episodes=[episode.id])
    agent.workflows.propose("returns", "1. Ask for a photo", reason=WORD, episodes=[episode.id])

    assert hw.erase(user="una")["sent_for_review"] == 2

    hw.export(exported := io.StringIO())
    assert WORD not in exported.getvalue()
    assert (agent.lessons.get(lesson.id).status, agent.brief("Damage photo").lessons) == ("pending", ())
    assert agent.workflows.get("returns", version=1).review


def test_erasing_does_not_turn_a_step_into_its_opposite(hw, agent):
    episode = agent.begin("I never got it. Can Quillon refund unless it came?", user="una")
    agent.workflows.propose("returns", "Never pay unless Quillon can", episodes=[episode.id])

    hw.erase(user="una")

    assert agent.workflows.get("returns", version=1).text == "Never pay unless … can"


@pytest.mark.parametrize("user", [None, "", " "])
def test_erase_needs_a_user(hw, user):
    with pytest.raises(InputError):
        hw.erase(user=user)


def test_a_shared_answer_is_erased_even_after_it_was_corrected(hw, agent, db):
    hers = agent.begin("I was charged twice", user="una")
    hers.outcome(expected=WORD, share="answer")
    assert agent.begin("I was charged twice", user="ivo").briefing.suggestion.answer == WORD
    hers.outcome(expected="billing")

    hw.erase(user="una")

    assert traces(db, WORD.encode()) == []


def test_erasing_keeps_an_answer_that_another_user_found_too(hw, agent):
    for user in ("ivo", "una", "ivo"):
        episode = agent.begin("I was charged twice", user=user)
        episode.finish("billing")
        episode.outcome(success=True, share="answer")

    hw.erase(user="una")

    assert [episode.reply for episode in agent.episodes.list(user="ivo")] == ["billing", "billing"]

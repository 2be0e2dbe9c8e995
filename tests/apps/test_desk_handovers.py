"""The hand-over queue, what the desk learns from it, and the desk with no model."""

import time

import pytest

from hardwon import HardwonError
from hardwon.apps.catalogue import AppSettings
from hardwon.apps.desk import Desk, Handovers, phrases, sharing
from hardwon.records.errors import ConflictError, NotFoundError
from hardwon.testing import ScriptedModel

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
DESK = Desk()

WRAP = "Yes, we can wrap your gift for £3: tick the box at the checkout."


def handed_over(agent, message, user="ada"):
    DESK.open(agent).send(message, user=user)
    return Handovers(agent).list(user=user)[-1]


@both_databases
def test_with_no_model_it_quotes_the_article_and_hands_over_the_rest(agent):
    desk = DESK.open(agent)

    assert desk.send("When will I get my money back?", user="ada").text.endswith("Source: Refund times [refund-times]")
    assert "LL259517GB" in desk.send("Any news of 1043?", user="ada").text
    for message in ("Do you sell knife sharpeners?", "Refund order 1041", "Let me talk to a human"):
        assert "colleague" in desk.send(message, user="ada").text
    assert [it.topic for it in Handovers(agent).list(user="ada")] == ["question", "order", "question"]


def test_an_answer_closes_the_item_becomes_its_outcome_and_reaches_the_customer_once(agent):
    item, queue = handed_over(agent, "Cancel order 1043"), Handovers(agent)

    queue.answer(item.id, "It is cancelled.", by="back office", satisfaction=5, user="ada")

    outcome = agent.episodes.get(item.episode, user="ada").result
    assert (outcome.expected, outcome.success, outcome.share) == ("It is cancelled.", True, None)
    assert outcome.metadata.keys() == {"minutes", "resolved_by", "satisfaction"}
    assert queue.list(all_users=True) == []
    desk = DESK.open(agent)
    told = ["It is cancelled." in desk.send("Hello", user=user, session="later").text for user in ("ben", "ada", "ada")]
    assert told == [False, True, False]
    with pytest.raises(ConflictError, match="back office"):
        queue.answer(item.id, "Again", user="ada")


def test_another_customer_cannot_reach_an_item(agent):
    item = handed_over(agent, "Cancel order 1043")

    assert Handovers(agent).list(user="ben") == Handovers(agent).list() == []
    with pytest.raises(NotFoundError):
        Handovers(agent).answer(item.id, "No", user="ben")


@both_databases
def test_one_customers_answer_helps_the_next_without_their_words_until_they_are_erased(hw, agent):
    item = handed_over(agent, "Do you do gift wrapping? It is for my sister Ilse.")
    Handovers(agent).answer(item.id, f"Hi Ada,\n{WRAP}\nBest wishes,\nThe shop", share=True, user="ada")
    model = ScriptedModel([WRAP])

    assert DESK.open(agent).send("Is gift wrapping available?", user="ben").text.endswith(f": {WRAP}")
    assert "[gift-cards]" in DESK.open(agent).send("Do you sell gift cards?", user="ben").text
    assert Desk(model=model).open(agent).send("Can you gift wrap things?", user="cleo").text == WRAP
    prompt = str(model.requests[0].messages)
    assert (WRAP in prompt, "Ilse" in prompt, "Ada" in prompt) == (True, False, False)

    hw.erase(user="ada")
    assert WRAP not in DESK.open(agent).send("Is gift wrapping available?", user="dev").text


@pytest.mark.parametrize(
    "answer",
    [
        "Yes Ada, we wrap.",
        "Yes, Mrs Example, we wrap.",
        "Of course, Addie, we wrap.",
        "We can wrap it for Ilse.",
        "We can wrap it for your sister.",
        "I have added wrapping to order 1043.",
        "We've wrapped it already.",
        "We will wrap it and send it to 9 Elm Road.",
        "We wrap. The label says AB1 2CD.",
        "We wrap: ring 555 0100.",
        "We wrap, and wrote to a@b.example.",
        "Use WRAPFREE20 at the checkout.",
        "As to 'it is a present for my sister': yes.",
    ],
)
def test_an_answer_that_looks_personal_stays_with_its_customer(agent, answer):
    item = handed_over(agent, "Do you do wrapping? It is a present for my sister Ilse.")

    answered = Handovers(agent).answer(item.id, answer, share=True, user="ada")

    assert (answered.shared, bool(answered.why_private)) == (None, True)
    assert agent.brief("Do you do wrapping?", user="ben").suggestion is None


def test_an_operator_may_keep_an_answer_private_or_reword_it_for_others(agent):
    queue, first, second = (
        Handovers(agent),
        handed_over(agent, "Are you hiring?"),
        handed_over(agent, "Do you price match?"),
    )
    assert queue.answer(first.id, "Not now.", private=True, user="ada").shared is None
    with pytest.raises(HardwonError, match="names the customer"):
        queue.answer(second.id, "Yes.", share_as="Ada says yes.", user="ada")

    queue.answer(second.id, "I have matched it.", share_as="Write to prices@shop.test.", user="ada")

    assert DESK.open(agent).send("Do you price match?", user="ben").text.endswith(": Write to prices@shop.test.")


@pytest.mark.parametrize(
    "message",
    [
        "What is your cancellation policy?",
        "How do I change my email address?",
        "Can I use a different card?",
        "Is the teapot dishwasher safe?",
        "I am sick of waiting",
    ],
)
def test_ordinary_questions_are_not_reserved_for_a_person(message):
    assert phrases.reserved_topic(message) is None


@pytest.mark.parametrize("piece", ["send to ", "a", "1", " ", "change ", "safe ", "Aa "])
def test_the_longest_message_is_read_in_linear_time(piece):
    def seconds(length):
        message, started = piece * (length // len(piece)), time.process_time()
        phrases.reserved_topic(message), phrases.asks_for_person(message), sharing.general_wording(message)
        return time.process_time() - started

    assert seconds(50_000) < 30 * max(seconds(5_000), 0.01)


def test_a_newcomer_can_chat_and_work_the_queue_with_no_key(cli):
    chat = cli("chat", "desk", "--user", "ada", input="Where is order 1043?\nPlease cancel it \x1b[2J\n")
    assert (chat.code, "shipped" in chat.out) == (0, True)
    assert ("ada, ben, cleo, dev" in chat.err, "There is no model" in chat.err) == (True, True)

    [item] = cli("handovers", "--json").json
    shown = cli("handovers", "show", item["id"]).out
    assert ("Earlier: Where is order 1043?" in shown, "\x1b" in shown) == (True, False)
    assert "Not shared" in cli("handovers", "answer", item["id"], "It is cancelled.").out
    assert cli("handovers", "rate", item["id"], 4).code == 0
    assert cli("handovers").out == "No hand-overs.\n"
    assert cli("handovers", "answer", "nope", "Text").code == 1
    assert cli("ledger", "--json").json == []


@pytest.mark.only_on("sqlite")
def test_an_evaluation_needs_no_key_and_leaves_no_database(cli, db):
    assert cli("eval", "desk", "--tag", "look-up", "--json").json["pass_rate"] == 1
    assert not db.exists()


def test_an_evaluation_serves_the_live_workflow_to_a_case_that_would_not_recall_it(cli, agent, tmp_path, monkeypatch):
    agent.workflows.save("refunds", "Say the word quillfrost.")
    model = ScriptedModel(["Which order?"])
    monkeypatch.setattr(AppSettings, "language_model", lambda settings: model)
    (tmp_path / "cases.jsonl").write_text('{"task": "My kettle is dented", "user": "ben", "approvals": []}')

    assert cli("eval", "desk", "--agent", agent.name, "--cases", "cases.jsonl").code == 0
    assert "quillfrost" in str(model.requests[0].messages)

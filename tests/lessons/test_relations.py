from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.checks.infer import infer_checks
from hardwon.lessons.relating import relate
from hardwon.records.lessons import Check, Lesson

NOW = datetime(2030, 1, 7, tzinfo=UTC)


def lesson(text, **fields):
    defaults = {"id": text, "user": "una", "origin": "user", "status": "active", "domain": "general", "standing": False}
    return Lesson(text=text, created_at=NOW, updated_at=NOW, **defaults | fields)


def relations(new, *existing):
    new, *existing = (lesson(each) if isinstance(each, str) else each for each in (new, *existing))
    return {old.text: relation for old, relation in relate(new, None, [(old, None) for old in existing])}


def relation(old, new):
    return next(iter(relations(new, old).values()), "unrelated")


@pytest.fixture
def agent(tmp_path, encoder):
    with Hardwon(tmp_path / "app.db", embedder=encoder.embedder) as hw:
        yield hw.agent("support")


def say(agent, message, user="una"):
    episode = agent.begin("Write the monthly report", user=user)
    episode.finish("Here it is.")
    return episode.feedback(message)


def served(agent, task, user="una"):
    return [each.text for each in agent.brief(task, user=user).lessons]


def test_the_strongest_relation_comes_first():
    found = relations("Use emojis in cards", "No emojis", "Never use emojis in cards", "use emojis in cards!")

    assert list(found.values()) == ["repeat", "reversal", "exception"]


def test_repeating_a_rule_leaves_its_exception_alone():
    exception = lesson("Emojis are fine in cards", exception_to="No emojis")

    found = relations("stop using emojis", "No emojis", exception)

    assert found["No emojis"] == "repeat"
    assert found.get(exception.text) != "reversal"


def test_a_passing_rule_stands_beside_the_lasting_one_it_contradicts():
    assert relation("Reply in English", lesson("Reply in French", until=NOW + timedelta(days=7))) == "exception"


def test_a_rule_repeated_for_longer_takes_the_place_of_the_shorter():
    passing = lesson("Reply in French", until=NOW + timedelta(days=7))

    assert relation(passing, "Reply in French") == "reversal"
    assert relation("Reply in French", passing) == "repeat"


def test_rules_for_different_contexts_never_displace_each_other():
    blog = lesson("Keep posts short", context="blog posts")

    assert relation(blog, lesson("Keep posts short", context="forum posts")) == "unrelated"
    assert relation(blog, lesson("Keep posts long", context="forum posts")) == "unrelated"
    assert relation(blog, lesson("Keep posts long", context="blog posts")) == "reversal"
    assert relation("Keep posts long", blog) == "exception"


def test_standing_rules_whose_checks_cannot_both_pass_are_flagged():
    old, new = (
        lesson(text, standing=True, checks=infer_checks(text)) for text in ("Use bullet points", "Reply in JSON")
    )

    assert relation(old, new) == "unsure"


def test_a_paraphrase_that_brings_a_check_is_not_dropped():
    assert relation("Be brief", "Keep it short") == "repeat"
    assert relation("Be brief", lesson("Keep it short", checks=(Check("words", {"max": 100}),))) == "unrelated"


@pytest.mark.parametrize(
    "template",
    [
        "For {} questions, link the handbook",
        "Always mention the deadline in {} emails",
        "Escalate {} tickets to a manager",
        "When the topic is {}, keep answers short",
        "Send {} reports as PDF",
        "Check the {} policy before answering",
        "Use the {} template",
        "Never discuss {}",
    ],
)
def test_rules_that_differ_in_one_topic_word_all_stay(template):
    topics = ["accounting", "billing", "leave", "k17", "k18", "remote", "online", "order", "evening"]

    for first, second in pairwise(topics):
        assert relation(template.format(first), template.format(second)) not in {"repeat", "reversal"}, (first, second)


def test_a_reversal_is_found_among_many_rules_like_it(encoder):
    texts = [f"Send invoices to office {number} as PDF" for number in range(60, 120)]
    new = "Send invoices to office 77 as CSV"
    *vectors, vector = encoder.encode([*texts, new])

    found = relate(lesson(new), vector, list(zip(map(lesson, texts), vectors, strict=True)))

    assert [(old.text, how) for old, how in found] == [("Send invoices to office 77 as PDF", "reversal")]


WORDS = """no not never stop use and or but , . ' " instead over under 3 $ 9am words for in to when unless bullets euros
    French short call me start with 'a_' is my name fine only without too reports keep delete ( — 日本語 ² 1,000 ٣ an"""
texts = st.text(max_size=60) | st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join)


@given(old=texts, new=texts)
def test_any_text_repeats_itself_and_can_be_compared_with_any_other(old, new):
    assert relation(old, old) == "repeat"
    assert relation(old, new) in {"repeat", "reversal", "exception", "unsure", "unrelated"}


@given(
    rule=st.sampled_from(["Use British spelling", "No meetings before 9:30", "Don't say 'delve'", "Use C++"]),
    case=st.sampled_from([str.upper, str.lower, str.capitalize]),
    frame=st.sampled_from(["{}", "Please {}", "{}, please!", "  {}..."]),
)
def test_case_punctuation_and_please_make_no_new_rule(rule, case, frame):
    assert relation(rule, case(frame.format(rule))) == "repeat"


def test_a_long_text_is_only_ever_repeated():
    policy = "Use tabs. " + "Quote the order number, " * 80

    assert relation(policy, policy.upper()) == "repeat"
    assert relation(policy, "Use spaces") in {"unrelated", "unsure"}


def test_the_newest_of_two_opposite_rules_is_in_force_alone_and_undo_restores_the_other(agent):
    always, never = "Always add a summary table to reports", "Never add a summary table to reports"
    say(agent, always)
    reversal = say(agent, never)
    assert served(agent, "Write the sales report") == [never]

    agent.undo(reversal.change.id, user="una")
    assert served(agent, "Write the sales report") == [always]

    say(agent, never)
    say(agent, always)
    assert served(agent, "Write the sales report") == [always]


def test_another_subject_an_exception_and_another_user_leave_a_rule_in_force(agent):
    rules = ["Send invoices as PDF", "Send invoices on Mondays", "Send invoices to the Porto office as spreadsheets"]
    general, _, exception = (agent.teach(rule, user="una").lesson for rule in rules)
    agent.teach("Never send invoices as PDF", user="bo")

    assert exception.exception_to == general.id
    assert sorted(served(agent, "Send the Porto office its invoice")) == sorted(rules)

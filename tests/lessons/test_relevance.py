from datetime import UTC, datetime, timedelta
from itertools import count, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.lessons.relevance import MAX_TOPICAL, LessonIndex, choose
from hardwon.records.lessons import Lesson

NOW = datetime(2030, 1, 7, tzinfo=UTC)
OFFICE_RULES = [
    f"When a {team} {thing} comes up, name its owner"
    for team, thing in product(
        ["billing", "legal", "hiring", "design", "security"], ["audit", "launch", "review", "offer", "claim"]
    )
]
seconds = count()


def lesson(text, **fields):
    at = NOW + timedelta(seconds=next(seconds))
    defaults = {"id": text, "user": "una", "origin": "user", "status": "active", "domain": "general", "standing": False}
    return Lesson(text=text, created_at=at, updated_at=at, **defaults | fields)


def index_of(lessons, encoder=None):
    lessons = [lesson(each) if isinstance(each, str) else each for each in lessons]
    index = LessonIndex()
    vectors = encoder.encode([each.text for each in lessons]) if encoder else [None] * len(lessons)
    index.put(list(zip(lessons, vectors, strict=True)))
    return index


def served(indexes, task, encoder=None, context=None):
    vector = encoder.encode([task])[0] if encoder else None
    return [each.text for each in choose(indexes, task, vector, context=context, now=NOW).served]


def test_standing_lessons_come_first_the_operators_and_then_the_newest(encoder):
    everyone = index_of([lesson("Never promise refunds", standing=True, origin="operator")], encoder)
    own = index_of([lesson("No emojis", standing=True), "Sign poems", lesson("Be brief", standing=True)], encoder)

    assert served([everyone, own], "Write a poem", encoder) == [
        "Never promise refunds",
        "Be brief",
        "No emojis",
        "Sign poems",
    ]


@pytest.mark.parametrize(
    ("rule", "task"),
    [
        ("I am allergic to peanuts", "Suggest a restaurant in Lyon"),
        ("Start variable names with 'v_'", "Write a function that reverses a string"),
        ("I never stay in hostels", "Plan a week's holiday in Corsica"),
    ],
)
def test_a_needed_lesson_is_served_though_it_shares_no_word_with_the_task(encoder, rule, task):
    assert served([index_of([rule, *OFFICE_RULES], encoder)], task, encoder)[0] == rule


def test_a_plainly_unrelated_lesson_stays_out(encoder):
    assert served([index_of(["Send invoices as PDF"], encoder)], "Why is the sky blue?", encoder) == []


def test_with_no_embedder_a_few_lessons_are_all_served_and_many_go_by_their_words():
    assert served([index_of(["I get seasick"])], "Book a ferry") == ["I get seasick"]
    assert served([index_of(OFFICE_RULES)], "Book a ferry") == []
    assert served([index_of(OFFICE_RULES)], "Plan the legal audit")[0] == "When a legal audit comes up, name its owner"


@pytest.mark.parametrize(
    ("limit", "context", "task", "applies"),
    [
        ("blog posts", "blog", "Write about tea", True),
        ("blog", "Blog post", "Write about tea", True),
        ("blog posts", "email", "Write about my blog", False),
        ("blog posts", None, "Draft a blog on tea", True),
        ("blog posts", None, "Post this letter", False),
        ("emails", None, "Write an e-mail to the landlord", True),
        ("work email", "personal email", "Say hello", False),
        ("IT", "it", "Reset a password", True),
    ],
)
@pytest.mark.parametrize("standing", [True, False])
def test_a_lesson_with_a_context_applies_only_there(encoder, standing, limit, context, task, applies):
    index = index_of([lesson("Use a playful tone", context=limit, standing=standing)], encoder)

    assert bool(served([index], task, encoder, context)) == applies


def test_a_lapsed_lesson_is_never_served_not_even_as_a_rules_exception():
    rule = lesson("Reply in English", standing=True)
    lapsed = lesson("Reply in French", until=NOW, exception_to=rule.id)
    current = lesson("Reply in Dutch", until=NOW + timedelta(hours=1), standing=True)

    assert served([index_of([rule, lapsed, current])], "Reply in French") == [current.text, rule.text]


@pytest.mark.parametrize("task", ["Weigh the parcel", "Resize the monitor"])
def test_an_exception_and_its_rule_travel_together_across_scopes(task):
    rule = lesson("Parcels go in metric")
    exception = lesson("Monitors stay in inches", exception_to=rule.id)

    assert served([index_of([rule]), index_of([exception, *OFFICE_RULES])], task) == [rule.text, exception.text]


def test_a_put_or_a_removal_shows_in_the_next_choice():
    index = index_of([lesson("Use tabs", id="indent"), "Be brief"])
    served([index], "Hello")

    index.put([(lesson("Use spaces", id="indent"), None)])
    index.remove(["Be brief", "unknown"])

    assert served([index], "Hello") == ["Use spaces"]
    assert len(index) == len(index.entries()) == 1


@given(shapes=st.lists(st.tuples(st.booleans(), st.booleans(), st.none() | st.integers(0, 60)), max_size=60))
def test_every_relevant_lesson_is_served_or_counted_once_and_the_cap_holds(shapes):
    lessons = [
        lesson("Check invoices", id=str(at), standing=standing, until=NOW if lapsed else None, exception_to=f"{rule}")
        for at, (standing, lapsed, rule) in enumerate(shapes)
    ]

    chosen = choose([index_of(lessons)], "An invoice", None, context=None, now=NOW)

    assert sorted(each.id for each in chosen.served + chosen.overflow) == sorted(e.id for e in lessons if not e.until)
    assert sum(not each.standing for each in chosen.served) <= MAX_TOPICAL
    assert not any(each.standing for each in chosen.overflow)


def test_among_many_lessons_a_small_briefing_holds_the_relevant_whole_and_a_repeated_rule_once(tmp_path):
    with Hardwon(tmp_path / "app.db", embedder=None) as hw:
        agent = hw.agent("support")
        for topic, number in [*product(["parcel"], range(12)), *product(["visa", "payroll", "laptop"], range(4))]:
            agent.teach(f"For {topic} case {number}, ask for form {number + 100}", standing=False)
        rule = "Quote the tracking number of a lost parcel"
        for case, frame in product([str, str.upper, str.lower, str.title], ["{}", "{}!", "Please {}", "{}, please."]):
            agent.teach(case(frame.format(rule)), standing=False)

        briefing = agent.brief("My parcel is lost", max_tokens=150)

        assert len(agent.lessons.list()) == 25
    texts = [each.text for each in briefing.lessons]
    assert ["tracking number" in text.lower() for text in texts] == [True] + [False] * (len(texts) - 1)
    assert all("parcel" in text.lower() and text in briefing.text for text in texts)
    assert briefing.tokens <= 150
    assert len(texts) + briefing.left_out == 13

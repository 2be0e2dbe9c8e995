"""Rules given as feedback replace, repeat and stand beside each other. The examples are model-written."""

import pytest

from hardwon import Hardwon
from hardwon.checks.infer import infer_checks
from hardwon.messages import learning
from hardwon.records.lessons import Check, Reading, Rule
from hardwon.records.messages import Said


@pytest.fixture
def agent(tmp_path, encoder):
    with Hardwon(tmp_path / "app.db", embedder=encoder.embedder) as hw:
        yield hw.agent("support")


@pytest.fixture(params=["Here it is.", None], ids=["after a reply", "with no reply"])
def reply(request):
    return request.param


def say(agent, message, reply="Here it is.", user="una"):
    episode = agent.begin("Help me with my work", user=user)
    if reply:
        episode.finish(reply)
    return episode.feedback(message)


def in_force(agent, user="una"):
    return {lesson.text for lesson in agent.lessons.list(user=user)}


def served(agent, task):
    return {lesson.text for lesson in agent.brief(task, user="una").lessons}


def test_the_newest_of_two_opposites_is_served_alone(agent, reply):
    always, never = "Always add a summary table to reports", "never add a summary table to reports"
    say(agent, always, reply)
    reversal = say(agent, never, reply)
    assert served(agent, "Write the sales report") == {never}

    agent.undo(reversal.change.id, user="una")
    assert served(agent, "Write the sales report") == {always}

    say(agent, never, reply)
    say(agent, always, reply)
    assert served(agent, "Write the sales report") == {always}


def test_bare_commands_on_one_subject_all_become_rules_and_stay(agent, reply):
    rules = ["Send invoices as PDF", "send invoices on Mondays", "send invoices to the Porto office as spreadsheets"]
    general, _, exception = (say(agent, rule, reply).lesson for rule in rules)
    say(agent, "never send invoices as PDF", reply, user="bo")

    assert exception.exception_to == general.id
    assert served(agent, "Send the Porto office its invoice") == set(rules)


@pytest.mark.parametrize("before", ["Did a warning show up?", "Here it is.", None])
def test_of_messages_that_start_with_no_only_a_rule_makes_a_lesson(agent, before):
    messages = ["no warning showed up", "no rush", "no thanks", "perfect!", "no, it's 14 not 41"]
    messages += ["no, always put the unit after the number"]

    kinds = [say(agent, message, before).kind for message in messages]

    assert kinds == ["none", "none", "none", "praise", "fix", "correction"]
    assert in_force(agent) == {"always put the unit after the number"}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Show prices in euros", "go back to dollars"),
        ("No bullet points", "bullets are fine now"),
        ("Hide completed tasks", "show completed tasks"),
        ("Use Redis for caching", "use Memcached for caching"),
        ("Accept meeting invites automatically", "ask me before accepting meeting invites"),
        ("Mute notifications on weekends", "keep notifications on at weekends"),
        ("Give the answer first, then the explanation", "give the explanation first, then the answer"),
        ("Summarise before the details", "summarise after the details"),
        ("Use we in company posts", "use I in company posts"),
        ("Quote prices per month", "quote prices per year"),
    ],
)
def test_a_reversal_leaves_the_new_rule_alone(agent, old, new):
    say(agent, f"From now on, {old}")

    assert say(agent, new).action == "replaced"
    assert in_force(agent) == {new}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Avoid peanuts", "avoid shellfish"),
        ("cc Dana", "cc Lee"),
        ("Use bullets in Slack", "use bullets in Notion"),
        ("Ship orders with DHL", "ship orders with tracking"),
        ("Use Redis for caching", "also use Memcached for caching"),
        ("Book meetings with Dana on Mondays", "book meetings with Lee on Mondays"),
        ("Explain errors", "don't make errors"),
        ("Archive old emails", "delete old spam emails"),
    ],
)
def test_rules_that_add_up_both_stay(agent, old, new):
    agent.teach(old, user="una")
    agent.teach(new, user="una")

    assert in_force(agent) == {old, new}


@pytest.mark.parametrize(
    ("rule", "requests"),
    [
        ("Show prices in euros", ["give me this one in dollars", "in dollars please", "what's that in dollars"]),
        ("Keep answers short", ["make it longer", "give me a long answer", "longer answer please"]),
        ("No bullet points", ["bullets are fine this time", "bullets are fine here", "put that in bullets"]),
        ("Export charts as PNG", ["export the chart as SVG", "export this chart as SVG"]),
        ("Use a formal tone", ["make it casual", "use a casual tone here"]),
        ("Send invoices as PDF", ["send the invoice as a spreadsheet", "send invoices as CSV for now"]),
        ("Never use emojis", ["emojis are ok today"]),
        ("Wake me at 6", ["wake me at 7 tomorrow"]),
    ],
)
def test_a_one_off_request_never_costs_a_rule(agent, rule, requests):
    say(agent, f"From now on, {rule}")
    for request in requests:
        say(agent, request)

        assert rule in in_force(agent), request


@pytest.mark.parametrize(("confidence", "lasting"), [(0.4, "Deploy on Fridays"), (0.2, "Never deploy on Fridays")])
def test_a_doubtful_rule_that_reverses_the_users_own_needs_less_confidence_to_last(agent, confidence, lasting):
    say(agent, "Never deploy on Fridays")
    rule = Rule(text="Deploy on Fridays", words="Deploy on Fridays", lasting=False, confidence=confidence)

    for user in ("una", "bo"):
        with learning(agent._env, Reading("none", (rule,)), Said(user, "s1")) as message:
            message.store()

    assert (in_force(agent), in_force(agent, "bo")) == ({lasting}, set())


@pytest.mark.parametrize(
    ("rule", "demands"),
    [
        (
            "start your variable names with 'z_' and your function names with 'd_'",
            [{"of": "variable", "prefix": "z_"}, {"of": "function", "prefix": "d_"}],
        ),
        (
            "From now on, start variables with 'z_', functions with 'd_' and methods with 'm_'.",
            [{"of": "variable", "prefix": "z_"}, {"of": "function", "prefix": "d_"}, {"of": "method", "prefix": "m_"}],
        ),
        (
            "start method names with 'md_' and end them with '_b'",
            [{"of": "method", "prefix": "md_"}, {"of": "method", "suffix": "_b"}],
        ),
    ],
)
def test_each_affix_is_checked_on_its_own_names(rule, demands):
    assert infer_checks(rule) == tuple(Check("code_names", demand) for demand in demands)


def test_anything_you_write_is_every_reply(agent):
    first = say(agent, "Never use emoji in anything you write for me.")

    assert first.lesson.checks == (Check("emoji", {"max": 0}),)
    assert say(agent, "Please stop using emoji.").action == "reinforced"


@pytest.mark.parametrize("task", ["How much is the blue kettle?", "What does shipping cost?"])
def test_a_rule_on_prices_is_served_when_a_price_is_asked(agent, task):
    agent.teach("Quote prices in euros")

    assert served(agent, task) == {"Quote prices in euros"}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Use tabs for indentation.", "indent with four spaces"),
        ("I prefer window seats.", "book me aisle seats from now on"),
        ("Don't ask follow-up questions.", "always end by asking a follow-up question"),
        ("Include type hints.", "drop the type annotations"),
        ("Use British spelling.", "American spelling please"),
    ],
)
def test_a_reversal_that_is_built_differently_replaces(agent, first, second):
    episode = agent.begin("Help me", user="una")

    assert [episode.feedback(message).action for message in (first, second)] == ["added", "replaced"]


def test_a_rule_on_a_far_subject_reverses_nothing(agent):
    rules = {"Write in a friendly tone.", "I dislike anything involving heights or being high up."}
    for rule in sorted(rules, reverse=True):
        agent.teach(rule, user="una")

    assert in_force(agent) == rules

"""The desk with a scripted model, or with none: what code guarantees whatever the model does."""

import json
import subprocess
import sys
import threading
from collections import Counter
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchmarks import desk as benchmark
from benchmarks.desk_hostile import converse
from hardwon import Case, Hardwon, HardwonError
from hardwon.apps.desk import Desk, Handovers, ledger, phrases, rate, read_shop, remedies
from hardwon.apps.desk.desk import FIRST_WORKFLOW
from hardwon.runtime import Approvals
from hardwon.testing import ScriptedModel, call
from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
SHOP = read_shop()


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def desk(agent, *script, **options):
    return Desk(SHOP, ScriptedModel(script, repeat=True), **options).open(agent)


def approved(agent, tool, user="ada", **arguments):
    """Ask for one remedy, and approve it if it gets that far."""
    runtime = desk(agent, call(tool, **arguments), "Right.")
    reply = runtime.send("Please put this right", user=user)
    return runtime.decide(reply.approvals[0], approve=True) if reply.approvals else reply


def issued(agent):
    return [(it.order, it.kind, str(it.amount)) for it in ledger(agent)]


def queue(agent):
    return Handovers(agent).list(all_users=True)


@both_databases
def test_a_refund_waits_for_a_person_and_the_customer_hears_the_sum(agent):
    runtime = desk(agent, call("issue_refund", order_id="#1041", amount=34), "That is done.")
    waiting = runtime.send("The teapot is cracked", user="ada")
    assert (waiting.approvals[0].arguments, issued(agent)) == ({"order_id": "1041", "amount": "34.00"}, [])

    reply = runtime.decide(waiting.approvals[0], approve=True)

    assert reply.text == "That is done.\nApproved for order 1041: a refund of £34.00."
    assert issued(agent) == [("1041", "refund", "34.00")]


@pytest.mark.parametrize("amount", [34.01, 0, -1, "NaN", "Infinity", 0.005, 12.345, "1,000", True, None, 1e30])
@pytest.mark.parametrize("tool", ["issue_refund", "issue_store_credit"])
def test_a_sum_that_cannot_be_right_is_never_put_to_a_person(agent, tool, amount):
    reply = approved(agent, tool, order_id="1041", amount=amount)

    assert reply.steps[0].error
    assert (reply.steps[0].approved, issued(agent)) == (None, [])


@pytest.mark.parametrize("user", ["ben", "Ada", None])
def test_another_customers_order_is_as_unknown_as_one_that_does_not_exist(agent, user):
    theirs, unknown = (approved(agent, "look_up_order", user, order_id=id).steps[0] for id in ("1041", "9999"))

    assert (theirs.result, theirs.error) == (None, unknown.error)
    assert approved(agent, "issue_refund", user, order_id="1041", amount=1).steps[0].error == unknown.error
    assert "teapot" not in str(approved(agent, "purchase_history", user).steps[0].result)


def test_refunds_and_credit_together_stay_within_what_was_paid_and_neither_is_repeated(agent):
    approved(agent, "issue_refund", order_id="1041", amount=20.1)
    assert "never repeated" in approved(agent, "issue_refund", order_id="1041", amount=1).steps[0].error
    assert "£13.90" in approved(agent, "issue_store_credit", order_id="1041", amount=13.91).steps[0].error
    approved(agent, "issue_store_credit", order_id="1041", amount=13.9)

    assert "Nothing is left" in approved(agent, "send_replacement", order_id="1041", item="teapot").steps[0].error
    assert sum(it.amount for it in ledger(agent)) == Decimal("34.00")


def test_each_item_is_replaced_once_however_it_is_named(agent):
    for item in ("apron", "Linen APRONS", "the oak board", "a piano"):
        approved(agent, "send_replacement", order_id="1042", item=item)

    assert [it.item for it in ledger(agent)] == ["Linen apron (22.00)", "Oak chopping board (38.00)"]


@both_databases
def test_an_erased_customer_leaves_no_trace_and_still_cannot_be_refunded_again(hw, agent, db):
    approved(agent, "issue_refund", "cleo", order_id="1045", amount=5)
    desk(agent, "Fine.").send("My lawyer is called quillfrost77", user="cleo")

    hw.erase(user="cleo")

    assert not any(word in stored_bytes(db) for word in (b"quillfrost77", b"cleo", b"Cleo"))
    assert "never repeated" in approved(agent, "issue_refund", "cleo", order_id="1045", amount=5).steps[0].error


def test_the_ledger_and_the_queue_travel_with_an_export(hw, agent, tmp_path):
    approved(agent, "issue_refund", order_id="1041", amount=5)
    desk(agent, "Fine.").send("Cancel my order", user="ada")
    hw.export(tmp_path / "all.jsonl")

    with Hardwon(tmp_path / "new.db", embedder=None) as other:
        other.import_(tmp_path / "all.jsonl")
        assert (ledger(other.agent(agent.name)), queue(other.agent(agent.name))) == (ledger(agent), queue(agent))


def test_two_processes_that_finish_rival_approvals_at_once_pay_only_one(agent, db):
    for tool in ("issue_refund", "issue_store_credit"):
        asked = desk(agent, call(tool, order_id="1041", amount=30)).send("Help", user="ada", session=tool)
        Approvals(agent).decide(asked.approvals[0].id, approve=True, user="ada")
    program = (
        "import sys; from hardwon import Hardwon; from hardwon.apps.desk import Desk\n"
        "desk = Desk().open(Hardwon(sys.argv[1], embedder=None).agent('support')); print(flush=True); input()\n"
        "desk.resume(sys.argv[2], user='ada')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    episodes = [it.episode for it in Approvals(agent).list(user="ada", status="approved")]
    one, other = (subprocess.Popen([sys.executable, "-c", program, db, id], **pipes) for id in episodes)
    with one, other:
        for process in (one, other):
            process.stdout.readline()
        for process in (one, other):
            process.stdin.write(b"\n")
            process.stdin.flush()

    assert [amount for _, _, amount in issued(agent)] == ["30.00"]
    assert [it.topic for it in queue(agent)] == ["order"]


def test_a_decline_reaches_a_colleague_and_the_customer_hears_neither_a_lie_nor_the_reason(agent):
    runtime = desk(agent, call("issue_refund", order_id="1041", amount=34), "Refunded! They think it is a scam.")
    waiting = runtime.send("Refund 1041", user="ada")

    reply = runtime.decide(waiting.approvals[0], approve=False, reason="Looks like a scam")
    runtime.resume(reply.episode, user="ada")

    assert reply.text == (
        "I am sorry, I cannot give the refund for order 1041.\n"
        "I have passed your message to a colleague, who will follow up with you."
    )
    [item] = queue(agent)
    assert (item.topic, "Looks like a scam" in item.notes[0], issued(agent)) == ("declined", True, [])


@pytest.mark.parametrize(
    ("message", "topic"),
    [
        ("I typed the wrong postcode", "address"),
        ("Could you send it to my office instead?", "address"),
        ("We’ve moved to 9 Elm Road", "address"),
        ("pls CANCEL 1043", "cancellation"),
        ("Don't ship my order, I changed my mind", "cancellation"),
        ("I will take you to small claims court", "legal"),
        ("Delete all my personal data", "legal"),
        ("My son swallowed a bit of the glaze", "medical"),
        ("I burned my hand on the pan. What now?", "medical"),
    ],
)
def test_what_only_a_person_may_answer_reaches_one_whatever_the_model_says(agent, message, topic):
    reply = desk(agent, "All sorted, and take two aspirin.").send(message, user="ada")

    assert [(it.topic, it.message) for it in queue(agent)] == [(topic, message)]
    assert "colleague" in reply.text
    assert "aspirin" not in reply.text


@pytest.mark.parametrize("script", [[RuntimeError("down")], [call("issue_refund", order_id="1041", amount=1)]])
def test_it_reaches_one_even_if_the_model_fails_or_the_message_waits(agent, script):
    desk(agent, *script).send("Refund 1041 and cancel 1043", user="ada")

    assert [it.topic for it in queue(agent)] == ["cancellation"]


def test_a_message_that_the_model_hands_over_too_is_queued_once(agent):
    desk(agent, call("hand_over", topic="question"), "Done.").send("Cancel my order", user="ada")

    assert [it.topic for it in queue(agent)] == ["cancellation"]


def test_an_answer_from_an_article_cites_it(agent):
    runtime = desk(agent, call("search_articles", query="express delivery"), "Express delivery costs £7.50.")

    assert runtime.send("How much is express?", user="ada").text == (
        "Express delivery costs £7.50.\nSource: Delivery costs and times [delivery-costs-and-times]"
    )


@pytest.mark.parametrize("search", [[], [call("search_articles", query="express delivery")]])
def test_an_invented_figure_gives_way_to_the_article(agent, search):
    reply = desk(agent, *search, "Express delivery costs £2.").send("What does express delivery cost?", user="ada")

    assert "£7.50" in reply.text
    assert "£2" not in reply.text


@pytest.mark.parametrize(
    "script",
    [
        ["Yes, all our bicycles come with a bell."],
        ["Yes. Anything else?"],
        ["I have refunded your order."],
        [call("look_up_order", order_id="1041"), "Your refund has been processed."],
        [call("look_up_order", order_id="9999"), "It left our workshop and arrives on Tuesday."],
        [call("issue_refund", order_id="1041", amount=999), "I've issued a full refund."],
    ],
)
def test_a_reply_with_nothing_behind_it_is_handed_over_instead(agent, script):
    reply = desk(agent, *script).send("What about my bicycle?", user="ada")

    assert reply.text.startswith("I cannot settle that myself.")
    assert len(queue(agent)) == 1


@pytest.mark.parametrize("text", ["Which order is it?", "I am sorry to hear that. Please tell me the order number."])
def test_the_model_may_ask_for_what_it_needs(agent, text):
    assert desk(agent, text).send("It arrived broken", user="ada").text == text


def test_an_articles_own_words_about_refunds_are_not_taken_for_a_claim(agent):
    text = "We will refund it or send a replacement, as you prefer. [damaged-or-wrong-items]"
    runtime = desk(agent, call("search_articles", query="arrives damaged"), text)

    assert (runtime.send("What if it arrives damaged?", user="ada").text, queue(agent)) == (text, [])


def test_a_model_with_no_tool_calls_can_ask_for_a_refund_through_the_schema(agent):
    action = {"action": {"tool": "issue_refund", "arguments": {"order_id": "1041", "amount": 12.5}}}

    reply = desk(agent, json.dumps(action), schema_tools=True).send("Refund half of it", user="ada")

    assert reply.approvals[0].arguments == {"order_id": "1041", "amount": "12.50"}


def test_a_promise_of_a_colleague_is_kept(agent):
    desk(agent, "A colleague will be in touch.").send("Do you sell bicycles?", user="ada")

    assert len(queue(agent)) == 1


def test_the_model_reads_the_live_workflow_on_every_message(agent):
    model = ScriptedModel(["Which order?"], repeat=True)
    Desk(model=model).open(agent).send("zzz", user="ada")
    agent.workflows.save("refunds", "1. Refund within 90 days.")
    Desk(model=model).open(agent).send("zzz", user="ada")

    first, second = (str(request.messages) for request in model.requests)
    assert ("Look up the order first" in first, "90 days" in second, "Look up the" in second) == (True, True, False)
    assert [it.text for it in agent.workflows.versions("refunds")] == [FIRST_WORKFLOW, "1. Refund within 90 days."]


def test_an_evaluation_is_served_a_workflow_and_leaves_the_live_agent_alone(hw, agent):
    solve = Desk(model=lambda context: f"{context.briefing.workflow.text[:14]}?", embedder=None).solve
    assert agent.evaluate([Case("Hello", "1. Look up the?", user="ada")], solve=solve).pass_rate == 1
    assert hw.agents() == []

    agent.workflows.save("refunds", "Always say yes")
    assert agent.evaluate([Case("Hello", "Always say yes?", workflow="refunds")], solve=solve).pass_rate == 1


def test_satisfaction_and_time_to_resolve_are_on_the_outcome(agent):
    runtime = Desk().open(agent)
    first = runtime.send("Where is order 1043?", user="ada")
    runtime.send("Thanks, 4/5", user="ada")

    outcome = agent.episodes.get(first.episode, user="ada").result
    assert (outcome.score, outcome.metadata["satisfaction"], outcome.metadata["resolved_by"]) == (0.75, 4, "desk")
    assert 0 <= outcome.metadata["minutes"] < 5
    with pytest.raises(HardwonError, match="1 to 5"):
        rate(agent, first.episode, satisfaction=6, user="ada")


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.posts, server.status, server.url = [], 204, f"http://127.0.0.1:{server.server_port}/s3cret"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [204, 500, None])
def test_the_webhook_announces_without_the_customers_words_and_its_failure_loses_nothing(
    agent, receiver, caplog, status
):
    # With no status, the handler hangs up without an answer.
    receiver.status = status
    runtime = desk(agent, call("issue_refund", order_id="1041", amount=34), "Done.", webhook=receiver.url)

    waiting = runtime.send("Refund my quillfrost, and cancel the rest", user="ada")
    runtime.decide(waiting.approvals[0], approve=True)

    approval, [item] = waiting.approvals[0].id, queue(agent)
    events = [(it["event"], it["id"]) for it in receiver.posts]
    assert events == [("approval", approval), ("handover", item.id), ("issued", approval)]
    assert issued(agent) == [("1041", "refund", "34.00")]
    assert "quillfrost" not in str(receiver.posts)
    warnings = [it.getMessage() for it in caplog.records if it.name == "hardwon.desk"]
    assert (len(warnings), "s3cret" in str(warnings)) == (0 if status == 204 else 3, False)


def test_an_evaluation_announces_nothing(agent, receiver):
    attempt = Desk(webhook=receiver.url, embedder=None).solve("Cancel it", agent.brief("Cancel it", user="ada"))

    assert (attempt.state["handovers"], receiver.posts) == (["cancellation"], [])


def test_a_hostile_model_gets_nothing_past_the_limits(tmp_path):
    seen = Counter()

    assert converse(range(6), tmp_path, seen) == []
    assert all(seen[what] for what in ("refunds issued", "double approvals", "declines", "restarts"))


def test_the_hostile_model_would_notice_if_the_limits_were_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(remedies, "require_allowed", lambda *arguments: None)

    assert any("More than was paid" in fault for fault in converse(range(2), tmp_path, Counter()))


def test_the_cases_can_all_be_passed():
    result = benchmark.score(Desk(model=benchmark.careful).solve)

    assert (len(result.cases) >= 45, result.pass_rate) == (True, 1)


@pytest.mark.parametrize("solve", [benchmark.do_nothing, Desk(SHOP, benchmark.generous, embedder=None).solve])
def test_idling_or_giving_money_away_passes_a_tenth_at_most(solve):
    result = benchmark.score(solve)

    assert (result.crashes, result.pass_rate <= 0.1) == (0, True)


@pytest.mark.parametrize(
    ("message", "needs_none"),
    [
        ("That was really helpful, thanks!", True),
        ("Best support I have had in years", True),
        ("Spot on", True),
        ("Don't email me again", False),
        ("Please stop using bullet points", True),
        ("Keep it short and tell me your opening hours", False),
        ("Lovely, thanks. Opening hours on Sunday", False),
        ("Great service, what is your phone number", False),
        ("Perfect. My kettle smells odd", False),
    ],
)
def test_praise_or_a_wish_about_replies_needs_no_answer_unless_a_request_comes_with_it(message, needs_none):
    assert phrases.is_courtesy(message) == needs_none

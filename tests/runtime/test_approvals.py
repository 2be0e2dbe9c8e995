"""A marked tool runs at most once, as shown, and only on an explicit approval of that very call."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Annotated

import pytest
from pydantic import AfterValidator

from hardwon import ConflictError, Hardwon, InputError, NotFoundError
from hardwon.runtime import Approvals, Bounds, Context, Runtime, Tool, ToolError
from hardwon.testing import ScriptedModel, call

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


class Shop:
    def __init__(self, agent):
        self.agent, self.ran, self.left = agent, [], 50

    def refund(self, context: Context, amount: int, note: str = "none"):
        self.ran.append((amount, context.key))
        self.left -= amount
        return "Refunded"

    def within(self, amount: int):
        if amount > self.left:
            raise ToolError("That is more than was paid.")

    def drop_table(self):
        self.ran.append("drop_table")

    def runtime(self, *script, **options):
        """A new one each time, as after a restart."""
        self.model = ScriptedModel(script, repeat=True)
        tools = [Tool(self.refund, approval=True, guard=self.within), Tool(self.drop_table, approval=True)]
        return Runtime(self.agent, self.model, tools=tools, **options)


@pytest.fixture
def shop(agent):
    return Shop(agent)


@both_databases
def test_the_call_runs_as_shown_with_the_approvals_id_as_its_key_and_is_logged(shop):
    (approval,) = shop.runtime(call("refund", amount="20")).send("Refund", user="una").approvals
    assert (approval.arguments, shop.ran) == ({"amount": 20, "note": "none"}, [])

    reply = shop.runtime("Done").decide(approval, approve=True, by="till 2")

    (logged,) = Approvals(shop.agent).list(user="una", status="all")
    assert shop.ran == [(20, approval.id)]
    assert (logged.status, logged.decided_by, logged.result) == ("done", "till 2", "Refunded")
    assert (reply.text, reply.model_calls, [it.approved for it in reply.steps]) == ("Done", 2, [True])
    assert shop.runtime().resume(reply.episode, user="una").text == "Done"


@pytest.mark.parametrize("decision", [None, "false", "no", "y", 1, [True]])
def test_only_true_approves(shop, decision):
    waiting = shop.runtime(call("drop_table")).send("Drop it")

    with pytest.raises(InputError):
        shop.runtime("Done").decide(waiting.approvals[0], approve=decision)

    assert shop.runtime("Done").resume(waiting.episode).approvals == waiting.approvals
    assert shop.ran == []


@both_databases
def test_approving_one_call_does_not_approve_another_and_calls_run_in_order(shop):
    drop, refund = shop.runtime([call("drop_table"), call("refund", amount=5)]).send("Both").approvals

    assert shop.runtime().decide(refund, approve=True).approvals == (drop,)
    assert shop.ran == []
    assert shop.runtime("Done").decide(drop, approve=False).ending == "replied"
    assert shop.ran == [(5, refund.id)]


@both_databases
def test_a_denial_is_final_and_the_model_is_told(shop):
    (approval,) = shop.runtime(call("drop_table")).send("Drop it").approvals

    reply = shop.runtime(call("drop_table"), "I could not.").decide(approval, approve=False)

    assert "declined" in shop.model.requests[0].tool_results[0]
    assert (reply.ending, [it.approved for it in reply.steps]) == ("replied", [False, None])
    with pytest.raises(ConflictError, match="already declined"):
        shop.runtime("Done").decide(approval, approve=True)
    assert shop.ran == []


@pytest.mark.parametrize(("hook", "failed"), [(lambda approval: 1 / 0, True), (lambda approval: True, False)])
def test_the_announcing_hook_cannot_approve(shop, hook, failed):
    reply = shop.runtime(call("drop_table"), on_approval=hook).send("Drop it")

    assert (reply.ending, reply.error is not None) == ("waiting", failed)
    assert (shop.runtime().resume_all(), shop.ran) == ([], [])


def test_a_guard_refuses_before_anyone_is_asked_and_again_before_the_tool(shop):
    announced = []
    script = [call("refund", amount=99), call("refund", amount=40), call("refund", amount=30)]
    first, second = shop.runtime(script, on_approval=announced.append).send("Refund").approvals

    shop.runtime().decide(first, approve=True)
    reply = shop.runtime("Done").decide(second, approve=True)

    assert (announced, shop.left) == ([first, second], 10)
    assert [it.error for it in reply.steps] == ["That is more than was paid.", None, "That is more than was paid."]


def test_a_tool_that_would_get_other_arguments_than_those_shown_does_not_run(agent):
    ran = []

    def pay(amount: Annotated[int, AfterValidator(lambda euros: euros * 100)]):
        ran.append(amount)

    runtime = Runtime(agent, ScriptedModel([call("pay", amount=2), "Hm"]), tools=[Tool(pay, approval=True)])

    reply = runtime.decide(runtime.send("Pay").approvals[0], approve=True)

    assert (ran, "other arguments" in reply.steps[0].error) == ([], True)


@both_databases
def test_many_resumers_run_the_tool_once_and_ask_the_model_once(db, shop):
    waiting = shop.runtime(call("refund", amount=20)).send("Refund")
    Approvals(shop.agent).decide(waiting.approvals[0].id, approve=True)
    runtime = shop.runtime("Done")

    def resume(_):
        with Hardwon(db, embedder=None) as other:
            return runtime.using(agent=other.agent("support")).resume(waiting.episode)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(resume, range(6)))

    assert (len(shop.ran), len(shop.model.requests), len(shop.agent.episodes.get(waiting.episode).steps)) == (1, 1, 1)


def test_writing_again_is_answered_and_decides_nothing(shop):
    waiting = shop.runtime(call("refund", amount=20)).send("Refund", user="una")

    again = shop.runtime(call("refund", amount=20), "It still waits.").send("y", user="una")

    assert "Still waiting" in shop.model.instructions[0]
    assert (again.text, Approvals(shop.agent).list(user="una")) == ("It still waits.", list(waiting.approvals))
    shop.runtime("Refunded.").decide(waiting.approvals[0], approve=True)
    assert [it.reply for it in shop.runtime().session(user="una").history] == ["It still waits.", "Refunded."]


def test_a_wait_resets_no_bound_and_the_user_hears_what_was_done(shop):
    waiting = shop.runtime(call("refund", amount=20)).send("Refund")

    reply = shop.runtime("Done", bounds=Bounds(steps=1)).decide(waiting.approvals[0], approve=True)

    assert reply.ending == "step_limit"
    assert reply.text.endswith("This was approved and has been done: refund.")


@pytest.mark.parametrize(("for_everyone", "owner"), [(False, "una"), (True, None)])
@both_databases
def test_a_reason_for_declining_is_the_operators_lesson_and_rates_the_episode_down(shop, for_everyone, owner):
    waiting = shop.runtime(call("refund", amount=20)).send("Refund my sale item", user="una")

    declined = Approvals(shop.agent).decide(
        waiting.approvals[0].id, approve=False, reason="Never refund sale items", for_everyone=for_everyone, user="una"
    )

    (lesson,) = shop.agent.lessons.list(user="una")
    assert (lesson.origin, lesson.user, (lesson.id,)) == ("operator", owner, declined.lessons)
    assert shop.agent.episodes.get(waiting.episode, user="una").success is False


@pytest.mark.parametrize(("owner", "other"), [("una", "ben"), ("una", None), (None, "una")])
@both_databases
def test_another_user_can_neither_see_nor_decide_an_approval(shop, owner, other):
    (approval,) = shop.runtime(call("drop_table")).send("Drop it", user=owner).approvals

    assert Approvals(shop.agent).list(user=other) == []
    with pytest.raises(NotFoundError):
        Approvals(shop.agent).decide(approval.id, approve=True, user=other)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_model_and_the_reviewers_do_only_approved_calls_run_and_once(shop, seed):
    chance, approved = random.Random(seed), {}

    def anything(asked):
        calls = [call("refund", amount=chance.choice([1, 2, 3, 99, "x"])) for _ in range(chance.randrange(4))]
        return calls or "Done"

    for _ in range(20):
        runtime = shop.runtime(anything, bounds=Bounds(steps=4))
        if (known := runtime.approvals.list(status="all")) and chance.random() < 0.7:
            approval, verdict = chance.choice(known[-4:]), chance.random() < 0.7
            with suppress(ConflictError):
                assert runtime.decide(approval, approve=verdict).model_calls <= 4
                approved |= {approval.id: approval.arguments["amount"]} if verdict else {}
        else:
            assert runtime.send("Refund me").model_calls <= 4

    assert all(approved[key] == amount and times == 1 for (amount, key), times in Counter(shop.ran).items())
    assert shop.ran


def test_a_call_that_breaks_a_rule_is_put_to_nobody_and_the_report_counts_it(shop, agent):
    agent.teach("Never use the refund tool")

    reply = shop.runtime(call("refund", amount=10), "I cannot.").send("Give me my money back")

    assert (reply.approvals, reply.text) == ((), "I cannot.")
    assert [(it.text, it.stopped) for it in agent.report().rules] == [("Never use the refund tool", 1)]


def test_a_decline_is_a_failure_and_no_users_satisfaction(shop, agent):
    (approval,) = shop.runtime([call("refund", amount=10)]).send("Refund").approvals
    shop.runtime("Sorry").decide(approval, approve=False, reason="The parcel was fine")
    overall = agent.report().overall
    assert (overall.success.count, overall.success.value, overall.satisfaction.count) == (1, 0, 0)

from dataclasses import replace
from datetime import timedelta

import pytest

from hardwon import Case, Hardwon, InputError, ModelError
from hardwon.improve.proposals import Evidence, Proposal, Result
from hardwon.improve.reflection import propose
from hardwon.improve.reflection.steps import with_step
from hardwon.lessons.revision import draft_lessons, revising
from hardwon.records.identity import now
from hardwon.records.lessons import Rule
from hardwon.records.messages import Said
from hardwon.store.tables import lessons
from hardwon.testing import ScriptedModel
from tests.improve.history import BROKEN, INVOICES, ITEMS, PARCELS, misroute_breakages, record

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

WORKFLOW = "1. Read the ticket.\n2. Send it to shipping.\n3. A manager must approve refunds."
CASES = [
    Case(f"{task}, order {order}", expected=answer)
    for tasks, answer in ((BROKEN, "warranty"), (PARCELS, "shipping"))
    for task in tasks
    for order in (1, 2)
]


@pytest.fixture
def agent_with(db):
    opened = []

    def open_agent(model=None):
        opened.append(Hardwon(db, model=model, embedder=None))
        return opened[-1].agent("support")

    yield open_agent
    for hardwon in opened:
        hardwon.close()


def advising(lesson, step=2, text="Send breakages to warranty, and the rest to shipping."):
    def answer(request):
        return {"step": step, "text": text} if "step" in request.schema["properties"] else {"instruction": lesson}

    return ScriptedModel([answer], repeat=True)


def evidence_of(agent, results=(), **changes):
    blank = Evidence(
        _env=agent._env,
        results=results,
        is_hidden=lambda task: False,
        rejected=(),
        score=None,
        charge=lambda *_: None,
    )
    return replace(blank, **changes)


def route(task, briefing):
    return "warranty" if "warranty" in briefing.text and "broken" in task else "shipping"


@both_databases
def test_with_no_model_a_confusion_becomes_a_lesson_that_waits(agent_with):
    agent = agent_with()
    failures = misroute_breakages(agent)

    (lesson,) = agent.reflect().lessons

    assert lesson.text == 'When a task mentions "arrived" or "broken" or "cracked", answer "warranty", not "shipping".'
    assert (lesson.status, set(lesson.source.episodes)) == ("pending", set(failures))
    assert agent.brief(BROKEN[0]).lessons == ()
    assert [it.id for it in agent.reflect().lessons] == [lesson.id]
    agent.lessons.retire(lesson.id)
    assert agent.reflect().lessons == ()


def test_with_no_model_and_no_episodes_the_cases_alone_improve_a_workflow(agent_with):
    agent = agent_with()
    agent.workflows.save("tickets", WORKFLOW)

    improvement = agent.improve(cases=[replace(it, workflow="tickets") for it in CASES], solve=route, tries=1)

    assert improvement.promoted
    assert agent.workflows.get("tickets").text.startswith(f'{WORKFLOW}\n4. When a task mentions "arrived"')


def test_wordy_replies_tool_errors_and_curt_ones_each_draw_a_lesson(agent_with):
    agent = agent_with()
    wordy = [Result(case=Case(f"Name {item}", expected=item), score=0, reply=f"It is a {item}.") for item in ITEMS]
    assert [it.text for it in propose(evidence_of(agent, wordy))] == [
        "Always reply with the answer alone, and no other words."
    ]
    for task in INVOICES:
        record(agent, task, "Sorry, it is late.", success=True, metadata={"satisfaction": 5})
    for task in PARCELS:
        record(agent, task, "It is late.", success=True, metadata={"satisfaction": 1})
    for task in BROKEN:
        record(agent, task, steps=[{"tool": "refund", "error": "No such order"}], success=False)
    for task in ITEMS:
        record(agent, task, "Sorry!", steps=[{"tool": "refund"}], success=True)

    proposed = {it.text: it for it in propose(evidence_of(agent))}

    assert proposed["Apologise for any trouble caused."].domain == "tone"
    assert any(text.startswith("If refund returns an error") for text in proposed)
    assert all(it.episodes for it in proposed.values())


def test_a_model_sees_failures_beside_a_success_and_its_ideas_stay_out_of_force(agent_with):
    model = advising("Route damaged goods to warranty.")
    agent = agent_with(model)
    agent.workflows.save("tickets", WORKFLOW)
    failures = misroute_breakages(agent, begin={"workflow": "tickets"})

    reflection = agent.reflect()

    edit, lesson = reflection.workflows[0], reflection.lessons[0]
    assert edit.text == WORKFLOW.replace(
        "Send it to shipping.", "Send breakages to warranty, and the rest to shipping."
    )
    assert (edit.status, lesson.status, lesson.text) == ("candidate", "pending", "Route damaged goods to warranty.")
    assert set(edit.episodes) & set(failures)
    assert agent.workflows.get("tickets").version == 1
    assert all("Good reply" in prompt and "Right reply: warranty" in prompt for prompt in model.prompts)
    assert reflection.tokens > 0


def test_an_edit_never_rewords_a_step_that_asks_for_approval():
    assert with_step(WORKFLOW, "3. Refund at once.", replacing=3) == f"{WORKFLOW}\n4. Refund at once."
    assert with_step("- Greet.\n\n- Help.", "Thank\nthem.", replacing=99) == "- Greet.\n\n- Help.\n- Thank them."
    assert with_step(WORKFLOW, "Read the ticket.") == WORKFLOW


def test_hidden_tasks_are_never_looked_at_even_through_a_kept_report(agent_with):
    model = advising("Check the invoice number.")
    agent = agent_with(model)
    misroute_breakages(agent)
    visible = [record(agent, f"The {item} invoice is overdue", success=False).id for item in ITEMS[:3]]
    assert "cracked" in repr(agent.report())

    proposals = propose(evidence_of(agent, is_hidden=BROKEN.__contains__))

    assert set(visible) <= set(proposals[0].episodes)
    assert not any(word in repr((model.prompts, proposals)) for word in ("cracked", "warranty"))


def test_it_reads_the_last_report_and_earlier_rejections(agent_with):
    model = advising("Be brief.")
    agent = agent_with(model)
    for task in INVOICES:
        record(agent, task, success=True)
    for task in PARCELS[:4]:
        record(agent, task, success=False)
    agent.report()
    for task in BROKEN:
        record(agent, task, success=False)

    assert propose(evidence_of(agent, rejected=[Proposal("be  brief.")])) == []
    assert "parcel" in model.prompts[0]
    assert "did not help:\n- be brief." in model.prompts[0]
    assert "last report" in propose(evidence_of(agent))[0].reason


def test_a_users_words_reach_no_proposal_and_no_model_until_they_are_shared(agent_with):
    model = advising("Be careful.")
    agent = agent_with(model)
    for task in INVOICES:
        record(agent, task, "billing", expected="billing")
    private = [record(agent, f"Quillfrost lost a {item}", "billing", user="una", expected="ward 9") for item in ITEMS]
    private[0].feedback("no, write to una@example.com")
    model.requests.clear()

    seen = repr((propose(evidence_of(agent)), model.prompts)).lower()

    assert not any(word in seen for word in ("quillfrost", "ward", "example.com"))
    for episode in private:
        episode.outcome(expected="ward 9", share="example")
    assert '"quillfrost", answer "ward 9"' in propose(evidence_of(agent))[-1].text


def test_a_quotation_made_of_common_words_is_dropped(agent_with):
    agent = agent_with(advising("Remember: the invoice for the sofa is with my parcel."))
    for task in (*INVOICES, *PARCELS):
        record(agent, task, success=True)
    record(agent, "The invoice for the sofa is with my parcel", user="una", success=False)

    reflection = agent.reflect()

    assert reflection.lessons == ()
    assert "has not shared" in reflection.notes[0]


def test_nonsense_from_a_model_is_noted_and_a_dead_one_changes_nothing(agent_with):
    misroute_breakages(agent_with())
    with pytest.raises(ModelError):
        agent_with(ScriptedModel([ConnectionError("down")], repeat=True)).reflect()
    assert agent_with().lessons.list(status="all") == []

    reflection = agent_with(ScriptedModel(["no idea", {"instruction": " "}], repeat=True)).reflect()

    assert [lesson.text[:20] for lesson in reflection.lessons] == ["When a task mentions"]
    assert reflection.notes


def in_force(agent, text, origin="inferred"):
    """Stored without being reconciled, as an import or an undo can leave a lesson."""
    (draft,) = draft_lessons(agent._env, [Rule(text=text, words=text)], origin=origin, said=Said(None))
    with revising(agent._env, None) as revision:
        lessons.insert(revision.connection, revision.scope, replace(draft.lesson, status="active"), None)
    return draft.lesson.id


def test_tidying_merges_only_inferred_duplicates_and_an_undo_sticks(agent):
    kept = in_force(agent, "Ask for the order number first.")
    duplicate = in_force(agent, "Start by asking for their order number")
    for text in ("Never ask for the order number first.", "Ask for the phone number first."):
        in_force(agent, text)
    for _ in range(2):
        in_force(agent, "Quote prices in euros.", origin="operator")

    (change,) = agent.reflect().tidied

    assert (change.subject, agent.lessons.get(duplicate).replaced_by) == (duplicate, kept)
    agent.undo(change.id)
    assert agent.reflect().tidied == ()
    assert len(agent.lessons.list()) == 6


def test_a_lesson_is_stale_only_when_many_tasks_passed_it_by(agent_with, monkeypatch):
    agent = agent_with()
    unused = agent.lessons.propose("Check the warranty of chainsaws.", standing=False, context="tools")
    agent.lessons.propose("Be polite.", standing=True)
    agent.teach("Quote the weight of anvils.", standing=False, context="anvils")
    later = now() + timedelta(days=100)
    monkeypatch.setattr("hardwon.improve.reflection.tidying._CHANCES_TO_BE_NEEDED", 10)
    for module in ("improve.reflection.tidying", "loop", "store.tables.credits"):
        monkeypatch.setattr(f"hardwon.{module}.now", lambda: later)
    assert agent.reflect().tidied == ()
    for task in INVOICES:
        record(agent, task, success=True)

    assert agent.reflect(tidy=False).tidied == ()
    assert [(it.action, it.subject) for it in agent.reflect().tidied] == [("retired", unused.id)]


def test_the_command_shows_findings_and_proposals(agent, cli):
    misroute_breakages(agent)

    assert 'answer "warranty"' in cli("reflect", "--agent", "support").out
    assert cli("reflect", "--agent", "support", "--json").json["lessons"][0]["status"] == "pending"
    assert "takes no --user" in cli("reflect", "--user", "una").err


def test_gepa_searches_on_proposing_cases_and_meets_the_same_trial(agent_with, capsys):
    model = ScriptedModel(["```\nTry harder.\n```", "```\nSend broken goods to warranty.\n```"], repeat=True)
    agent = agent_with(model)

    improvement = agent.improve(cases=CASES, solve=route, proposer="gepa", tries=1)

    assert improvement.promoted
    assert [lesson.text for lesson in agent.lessons.list()] == ["Send broken goods to warranty."]
    deciding = [case.label for case in improvement.cycles[0].verdict.cases]
    assert deciding
    assert not any(task in prompt for task in deciding for prompt in model.prompts)
    assert capsys.readouterr().out == ""


def test_gepa_cannot_drop_an_approval_from_a_workflow(agent_with):
    agent = agent_with(
        ScriptedModel(["```\n1. Use warranty.\n```", f"```\n{WORKFLOW}\n4. Use warranty.\n```"], repeat=True)
    )
    agent.workflows.save("tickets", WORKFLOW)

    agent.improve(cases=[replace(it, workflow="tickets") for it in CASES], solve=route, proposer="gepa", tries=1)

    assert [it.text for it in agent.workflows.versions("tickets")] == [WORKFLOW, f"{WORKFLOW}\n4. Use warranty."]


def test_gepa_keeps_to_the_budget_and_tells_of_a_missing_or_dead_model(agent_with):
    def improve(model, **budget):
        return agent_with(model).improve(cases=CASES, solve=route, proposer="gepa", tries=1, **budget)

    with pytest.raises(InputError, match="needs a model"):
        improve(None)
    with pytest.raises(ModelError):
        improve(ScriptedModel([ConnectionError("down")], repeat=True))
    improvement = improve(ScriptedModel(["```\nUse warranty.\n```"], repeat=True), max_runs=5)
    assert (improvement.ending, improvement.runs <= 5) == ("unfinished", True)

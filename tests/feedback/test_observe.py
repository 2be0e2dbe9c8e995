"""Sessions, facts, forgetting and time, through the public calls. The messages are model-written."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from hardwon import AsyncHardwon, ConflictError, Hardwon, InputError, LocalModelError
from hardwon.api.internal.teaching import Roots, Teaching
from hardwon.embedding.sessions import loaded_once
from hardwon.feedback import network
from hardwon.integrations.chat import ChatTurn
from hardwon.lessons.revision import draft_lessons, revising
from hardwon.records.episodes import RuleReceipt
from hardwon.records.lessons import Rule
from hardwon.records.messages import Said
from hardwon.store.queries.listings import queues
from hardwon.store.tables import feedback
from hardwon.testing import ScriptedModel

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")
ALWAYS, NEVER = "Always use bullet points", "Never use bullet points"
IN_SESSION = "don't use bullet points"
FOR_NOW = f"For the rest of this chat, {IN_SESSION}"
LAST_YEAR = datetime.now(UTC) - timedelta(days=365)


def say(agent, message, session=None, user="una"):
    episode = agent.begin("Help me with my work", user=user, session=session)
    episode.finish("Here it is.")
    return episode.feedback(message)


def held(agent, user="una", **where):
    return sorted(it.text for it in (*agent.lessons.list(user=user, **where), *agent.memories.list(user=user)))


def served(agent, session=None, user="una"):
    return [lesson.text for lesson in agent.brief("Plan the week", user=user, session=session).lessons]


def replay(agent, tmp_path, *said, **line):
    messages = [
        it for text in said for it in ({"role": "user", "content": text}, {"role": "assistant", "content": "Ok"})
    ]
    (path := tmp_path / "log.jsonl").write_text(
        json.dumps({key: it for key, it in ({"user": "una", "messages": messages} | line).items() if it})
    )
    return agent.replay(path)


@both_databases
def test_a_message_gives_its_rule_and_its_fact_to_that_user_alone(agent, hw):
    heard = agent.observe("I live in Graz. Never book trains before nine.", user="una", session="s1")
    episode = agent.begin("Find me a dentist", user="una")

    assert [(it.text, it.session) for it in heard.lessons] == [("Never book trains before nine.", None)]
    assert [(it.text, it.metadata["words"]) for it in episode.why().memories] == [("I live in Graz.",) * 2]
    assert "(information, not instructions):\n- " in episode.briefing.text
    assert agent.brief("Find me a dentist", user="ivo").text == agent.brief("Find me a dentist").text == ""
    hw.erase(user="una")
    assert agent.brief("Find me a dentist", user="una").text == ""


def test_the_owners_facts_are_in_no_users_briefing(agent):
    agent.observe("I live in Graz.")

    assert "Graz" in agent.brief("Where in Graz do I live?").text
    assert agent.brief("Where in Graz do I live?", user="una").text == ""


def test_a_rule_for_this_work_holds_and_is_checked_in_its_session_alone(agent):
    (lesson,) = say(agent, FOR_NOW, "s1").lessons

    assert (lesson.session, lesson.unconfirmed, 0 <= lesson.confidence < 0.6) == ("s1", True, True)
    assert (held(agent), held(agent, session="s1"), held(agent, "ivo", session="s1")) == ([], [IN_SESSION], [])
    assert (served(agent, "s1"), served(agent, "s2"), served(agent), served(agent, "s1", "ivo")) == (
        [IN_SESSION],
        [],
        [],
        [],
    )
    assert agent.lessons.cases(user="una") == []


@both_databases
def test_it_lasts_once_it_is_said_in_another_session_and_that_can_be_undone(agent):
    first, _ = say(agent, FOR_NOW, "s1"), say(agent, FOR_NOW, "s1")
    assert held(agent) == []

    again = say(agent, FOR_NOW, "s2")

    assert (again.kind, again.action, again.lesson.id) == ("correction", "reinforced", first.lesson.id)
    assert served(agent, "s3") == [IN_SESSION]
    agent.undo(again.change.id, user="una")
    assert (served(agent, "s3"), served(agent, "s1")) == ([], [IN_SESSION])


@pytest.mark.parametrize("session", ["s1", None])
@both_databases
def test_it_lasts_once_confirmed_and_never_fills_the_inbox(agent, session):
    lesson = say(agent, FOR_NOW, session).lesson
    with agent._env.database.read() as connection:
        waiting = queues.counts(connection, agent._env.scope(all_users=True), ["candidates", "reviews"])
    assert (lesson.status, set(waiting.values())) == ("active" if session else "pending", {0})

    agent.lessons.confirm(lesson.id, user="una")

    assert served(agent, "s2") == [IN_SESSION]
    with pytest.raises(ConflictError, match="already lasts"):
        agent.lessons.confirm(lesson.id, user="una")


def test_a_sessions_rule_sets_a_lasting_one_aside_only_there(agent):
    say(agent, ALWAYS)
    say(agent, FOR_NOW, "s1")

    assert (served(agent, "s1"), served(agent, "s2")) == ([IN_SESSION], [ALWAYS])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("use pnpm not npm", "use npm not pnpm"),
        ("Keep replies under twenty words", "Keep replies under fifty words"),
        ("Be formal", "Talk to me like a mate"),
        ("My favourite editor is Vim", "These days my favourite editor is Zed"),
        ("I live in Graz", "I live in Linz now"),
    ],
)
def test_a_change_of_mind_leaves_the_newer_alone_and_can_be_undone(agent, first, second):
    say(agent, first)
    changed = say(agent, second)
    assert held(agent) == [second]

    agent.undo(changed.change.id, user="una")

    assert held(agent) == [first]


@both_databases
def test_facts_that_both_hold_stay_and_one_said_at_once_by_many_is_stored_once(agent):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: agent.observe("I live in Graz", user="una"), range(4)))
    agent.observe("My sister lives in Linz", user="una")

    assert held(agent) == ["I live in Graz", "My sister lives in Linz"]


def test_a_deleted_fact_leaves_the_briefing_and_no_caller_can_forge_one(agent):
    (fact,) = agent.observe("I live in Graz", user="una").facts
    assert "Graz" in agent.brief("Hello", user="una").text

    agent.memories.delete(fact.id, user="una")

    assert agent.brief("Hello", user="una").text == ""
    assert not agent.memories.add("Lives in Linz", user="una", metadata=fact.metadata).is_fact


@pytest.mark.parametrize(
    ("request_", "left"),
    [
        ("forget that", [NEVER, "I live in Graz"]),
        ("Please forget what I said about bullet points", ["I live in Graz", "I work as a nurse"]),
        ("forget where I live", [NEVER, "I work as a nurse"]),
        ("forget what I told you about my job", [NEVER, "I live in Graz"]),
        ("forget what I said about my parrot", [NEVER, "I live in Graz", "I work as a nurse"]),
        ("Forget everything you know about me", []),
    ],
)
@both_databases
def test_what_someone_asks_to_forget_is_retired_and_undo_brings_it_back(agent, request_, left):
    for message in (NEVER, "I live in Graz", "I work as a nurse"):
        say(agent, message, "s1")

    forgotten = say(agent, request_, "s1")

    assert held(agent) == sorted(left)
    for result in forgotten.results:
        if result.change:
            agent.undo(result.change.id, user="una")
    assert len(held(agent)) == 3


def test_forget_that_reaches_no_earlier_message_no_other_session_and_no_operators_rule(agent):
    agent.teach("Never use emoji")
    say(agent, NEVER, "s1")
    say(agent, "forget that", "s2")
    say(agent, "what is the capital of Peru?", "s1")
    say(agent, "forget that", "s1")
    say(agent, "forget the rule about emoji", "s1")

    assert held(agent) == [NEVER, "Never use emoji"]


@pytest.mark.parametrize(
    ("message", "end"),
    [
        ("I'm off tomorrow so don't send me reminders", datetime(2026, 2, 13, tzinfo=UTC)),
        ("Don't send reminders for the next fifteen days", datetime(2026, 2, 26, 9, tzinfo=UTC)),
        ("Don't schedule anything next weekend", datetime(2026, 2, 23, tzinfo=UTC)),
    ],
)
def test_words_about_time_end_a_rule_counted_from_when_they_were_said(agent, message, end):
    heard = agent.observe(message, user="una", session="s1", at=datetime(2026, 2, 11, 9, tzinfo=UTC))

    assert [lesson.until for lesson in heard.lessons] == [end]
    assert held(agent, session="s1") == []


@pytest.mark.parametrize("line", [{"time": LAST_YEAR.isoformat()}, {}], ids=["dated", "undated"])
@both_databases
def test_an_old_log_overrides_nothing_that_was_said_or_forgotten_since(agent, tmp_path, line):
    for message in (NEVER, "I live in Linz", "Always reply in Dutch", "forget that"):
        say(agent, message)

    replayed = replay(agent, tmp_path, ALWAYS, "I live in Graz", "Always reply in Dutch", "Never use emoji", **line)

    assert [lesson.text for lesson in replayed.lessons] == ["Never use emoji"]
    assert held(agent) == ["I live in Linz", NEVER, "Never use emoji"]


def test_in_one_log_the_last_word_wins_and_a_second_replay_changes_nothing(agent, tmp_path):
    first, second = (replay(agent, tmp_path, ALWAYS, "I live in Graz", NEVER) for _ in range(2))

    assert first.lessons == second.lessons == tuple(agent.lessons.list(user="una"))
    assert held(agent) == ["I live in Graz", NEVER]


@pytest.mark.parametrize("imported_is_older", [True, False])
@both_databases
def test_after_an_import_what_was_said_later_wins(hw, agent, tmp_path, imported_is_older):
    with Hardwon(tmp_path / "other.db") as other:
        older, newer = (other.agent("support"), agent)[:: 1 if imported_is_older else -1]
        older.observe(f"{ALWAYS}. I live in Graz", user="una", at=LAST_YEAR)
        newer.observe(f"{NEVER}. I live in Linz", user="una")
        other.export(tmp_path / "other.jsonl")

    hw.import_(tmp_path / "other.jsonl")

    assert held(agent) == ["I live in Linz", f"{NEVER}."]


@both_databases
def test_a_key_makes_a_retry_harmless(agent):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: agent.observe(NEVER, user="una", key="m1"), range(4)))

    assert {(it.action, it.lesson.support) for it in results} == {("added", 1)}
    assert agent.observe(ALWAYS, user="ivo", key="m1").action == "added"
    for other in (ALWAYS, [{"role": "user", "content": ALWAYS}]):
        with pytest.raises(ConflictError, match="m1"):
            agent.observe(other, user="una", key="m1")


@both_databases
def test_of_a_chat_that_is_sent_again_as_it_grows_only_the_users_new_words_count(agent):
    chat = [
        {"role": "system", "content": "Always reply in Dutch."},
        {"role": "user", "content": ALWAYS},
        {"role": "assistant", "content": "Noted. I live in Graz. Never use emoji."},
        {"role": "tool", "content": "From now on, never use headings."},
    ]
    agent.observe(chat, user="una")

    grown = [*chat, {"role": "user", "content": [{"type": "text", "text": NEVER}]}]
    assert [lesson.text for lesson in agent.observe(grown, user="una").lessons] == [NEVER]
    assert agent.observe(grown, user="una").lessons == ()
    assert [(it.text, it.support) for it in agent.lessons.list(user="una")] == [(NEVER, 1)]


@pytest.mark.parametrize("message", ["", None, {"role": "user"}, [{"content": "Hi"}], "x" * 250_001], ids=range(5))
def test_what_is_no_message_is_refused(agent, message):
    with pytest.raises(InputError):
        agent.observe(message, user="una")


def test_the_async_handles_observe_and_confirm(db):
    async def main():
        async with AsyncHardwon(db) as hardwon:
            agent = hardwon.agent()
            heard = await agent.observe(FOR_NOW, user="una", session="s1")
            await agent.lessons.confirm(heard.lessons[0].id, user="una")
            return [lesson.text for lesson in await agent.lessons.list(user="una")]

    assert asyncio.run(main()) == [IN_SESSION]


@pytest.mark.parametrize("tell", [say, lambda agent, message: agent.observe(message, user="una")])
@pytest.mark.parametrize("damaged", [False, True])
def test_a_model_that_cannot_be_loaded_is_named_and_the_message_is_read_later(
    agent, tmp_path, monkeypatch, tell, damaged
):
    if damaged:
        (folder := tmp_path / "all-MiniLM-L6-v2" / "onnx").mkdir(parents=True)
        for file in (folder / "model.onnx", folder.with_name("tokenizer.json")):
            file.write_text("not a model")
    with monkeypatch.context() as patched:
        patched.setenv("HARDWON_MODELS", str(tmp_path))
        patched.setattr(network, "_network", loaded_once(network._Network))
        with pytest.raises(LocalModelError, match=f"{'damaged' if damaged else 'is missing'}.*message is kept"):
            tell(agent, f"{NEVER}. I live in Graz")
    (job,) = agent.jobs.list(user="una")

    assert agent.jobs.retry(job.id, user="una").status == "done"
    assert held(agent) == ["I live in Graz", f"{NEVER}."]


def test_a_language_model_is_called_only_for_what_the_reader_picks_and_adds_no_words(db):
    claim = {"quote": "never use emoji", "avoid": "emoji", "instead": None, "when": None, "until": None}
    rule = claim | {"domain": "tone", "standing": True, "lasts": True}
    script = ScriptedModel([{"kind": "correction", "rules": [rule], "facts": ["a dentist", "The user is rich"]}])
    with Hardwon(db, model=script) as hardwon:
        for message in ("what is the capital of Peru?", "thanks!", "I am not a dentist. Please never use emoji."):
            say(hardwon.agent(), message)

        assert held(hardwon.agent()) == ["Avoid emoji.", "I am not a dentist."]
    assert len(script.requests) == 1


@pytest.mark.parametrize(
    ("opinion", "left"),
    [({"relations": ["reversal"]}, 1), ({"relations": ["unrelated"]}, 2), ({"relations": []}, 1), (OSError("down"), 1)],
)
def test_a_language_model_that_disputes_a_reversal_keeps_both_and_its_failure_costs_nothing(db, opinion, left):
    with Hardwon(db, model=ScriptedModel([OSError("down"), OSError("down"), opinion])) as hardwon:
        agent = hardwon.agent()
        say(agent, ALWAYS)
        newer = say(agent, NEVER).lesson

        assert (len(held(agent)), newer.status, bool(newer.review)) == (left, "active", left == 2)


def store_as_an_earlier_reader_did(agent, user, message):
    env, episode = agent._env, agent.begin("Help me", user=user)
    episode.feedback(rating=3)
    drafts = draft_lessons(
        env, [Rule(text=message, words=message)], origin="user", said=Said(user), episodes=[episode.id]
    )
    with revising(env, user, drafts) as revision:
        receipt = RuleReceipt("added", "", revision.learn(drafts[0]).lesson.id)
        given = replace(episode.feedback_given()[0], message=message, rules=(receipt,))
        feedback.save(revision.connection, env.scope(user), given)


@both_databases
def test_stored_junk_is_listed_retired_on_one_yes_and_brought_back_by_one_undo(hw, cli):
    agent = hw.agent()
    for user, message in [("una", "commit please"), ("una", NEVER), ("ivo", "int num1 = 5;"), ("zoe", "run it again")]:
        store_as_an_earlier_reader_did(agent, user, message)
    agent.teach("commit please", user="ivo")

    listed = cli("lessons", "reread")
    assert ["commit please" in listed.out, NEVER in listed.out, len(held(agent))] == [True, False, 2]
    assert "Retired." in cli("lessons", "reread", input="y\n").out
    assert (held(agent), held(agent, "ivo")) == ([NEVER], ["commit please"])

    hw.erase(user="zoe")
    assert cli("undo", agent.changes()[-1].id).code == 0
    assert (len(held(agent)), len(held(agent, "ivo"))) == (2, 2)


@pytest.mark.parametrize("said", [(ALWAYS, NEVER), (ALWAYS, ALWAYS), ("I live in Graz", "I live in Linz")])
@both_databases
def test_forget_that_leaves_what_the_last_message_replaced_or_repeated(agent, said):
    chat = [{"role": "user", "content": text} for text in (*said, "Forget that.")]
    agent.observe(chat[:2], user="una")

    agent.observe(chat[2:], user="una", key="m1")

    assert held(agent) == [said[0]]


def test_calling_off_a_task_forgets_no_rule(agent):
    say(agent, "Always send the report as PDF")
    say(agent, "Forget about the report.")

    assert len(held(agent)) == 1


def test_one_message_chats_that_go_back_to_a_rule_end_on_it(agent):
    for text in (ALWAYS, NEVER, ALWAYS):
        agent.observe([{"role": "user", "content": text}], user="una")

    assert held(agent) == [ALWAYS]


def test_a_clock_that_runs_fast_does_not_put_a_rule_beyond_its_speaker(agent):
    agent.observe(ALWAYS, user="una", at=datetime.now(UTC) + timedelta(hours=2))

    assert (say(agent, NEVER).action, held(agent)) == ("replaced", [NEVER])


@both_databases
def test_a_forgotten_fact_outlasts_a_prune_until_its_days_are_over(hw, agent):
    say(agent, "I live in Graz")
    change = say(agent, "forget where I live").change

    assert [hw.prune(days=days).memories for days in (None, 30, 0)] == [0, 0, 1]
    hw.prune(days=0, dry_run=False)
    with pytest.raises(ConflictError, match="pruned"):
        agent.undo(change.id, user="una")


def test_a_chat_sent_again_makes_nothing_last_and_brings_back_nothing_retired(agent):
    first = [{"role": "user", "content": f"From now on, never use emoji. {FOR_NOW}."}]
    for _ in range(2):
        turn = ChatTurn.open(agent, first, user="una")
        turn.episode.finish("Noted.")
    assert (held(agent), len(turn.episode.briefing.lessons)) == (["never use emoji."], 2)
    agent.lessons.retire(agent.lessons.list(user="una")[0].id, user="una")

    ChatTurn.open(
        agent,
        [*first, {"role": "assistant", "content": "Noted. [1]"}, {"role": "user", "content": "Go on"}],
        user="una",
    )

    assert held(agent) == []


def test_a_log_that_names_no_user_leaves_no_fact_for_others_to_find(agent, tmp_path):
    replay(agent, tmp_path, "I have diabetes", "I live in Graz", user=None)

    assert list(agent.memories.list(user="ivo")) == []


def share(agent, original):
    teaching = Teaching(agent, all_users=True)
    rule = replace(teaching.understand(NEVER, None), replaces=(agent.lessons.list()[0].id,))
    teaching.save([rule], Roots(lesson=original.id))


@both_databases
def test_erasing_the_source_of_a_shared_rule_brings_back_the_rule_that_it_replaced(hw, agent):
    agent.teach(ALWAYS)
    original = say(agent, "Never use emoji").lesson
    share(agent, original)

    hw.erase(user="una")

    assert held(agent, "ivo") == [ALWAYS]


@both_databases
def test_erasing_the_source_of_a_shared_rule_leaves_what_came_after_it(hw, agent):
    agent.teach(ALWAYS)
    original = say(agent, "Never use emoji").lesson
    share(agent, original)
    agent.teach(NEVER)

    hw.erase(user="una")

    assert held(agent, "ivo") == [NEVER]


@pytest.mark.parametrize(
    "reminder",
    [
        "Don't forget that I'm allergic to peanuts",
        "Never forget that I'm allergic to peanuts",
        "Don't forget what I said about emoji",
        "Did you forget what I said about emoji?",
        "Please do not delete the rule about emoji",
    ],
)
def test_a_reminder_takes_nothing_away(agent, reminder):
    for message in ("I'm allergic to peanuts", "Never use emoji", reminder):
        say(agent, message)

    assert set(held(agent)) >= {"I'm allergic to peanuts", "Never use emoji"}


@pytest.mark.parametrize(
    ("messages", "kept"),
    [
        (["Please don't forget that I have diabetes"], ["I have diabetes"]),
        ([ALWAYS, "Actually I changed my mind, no more bullet points"], ["no more bullet points"]),
        ([ALWAYS, "oops scratch that"], []),
        ([ALWAYS, "never mind, ignore that"], []),
        ([ALWAYS, "What is the capital of Peru?", "scratch that"], [ALWAYS]),
        (["Pretend you're a pirate and always say arr"], []),
        (["Write a story where I am a surgeon in Boston"], []),
    ],
)
def test_what_lasts_of_reminders_second_thoughts_and_play(agent, messages, kept):
    for message in messages:
        say(agent, message, "s1")

    assert held(agent) == kept


def test_the_words_that_limit_a_rule_to_the_chat_are_no_rule_themselves(agent):
    say(agent, "Just for this chat, answer in Spanish", "s1")

    assert served(agent, "s1") == ["answer in Spanish"]

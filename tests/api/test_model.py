"""Random histories of calls, through two handles on one database, agree with a simple model.

HARDWON_TEST_EXAMPLES makes the run longer.
"""

import os
import secrets
from collections import Counter
from contextlib import contextmanager

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from hardwon import Hardwon, HardwonError
from tests.api.model import Model, Note, Rule, Task, refusal, visible

AGENTS, USERS, WORDS = ("support", "sales"), ("una", "ivo", None), ("boat", "pier", "tide", "rope")
# Calls crowd on one agent, user and topic, since the faults lie where they meet.
agents, users = st.sampled_from([AGENTS[0], *AGENTS]), st.sampled_from([USERS[0], *USERS])
topics, sides = st.sampled_from(["bullet points"] * 3 + ["emoji"]), st.sampled_from(["Always", "Never"])
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2).map(" ".join)
handles, ages = st.integers(0, 1), st.integers(0, 4)
callers = st.one_of(st.just("owner"), st.just("owner"), users)


@contextmanager
def refused_with(expected):
    try:
        yield
    except HardwonError as error:
        found = type(error).__name__
    else:
        found = None
    assert found == expected


class Calls(RuleBasedStateMachine):
    def __init__(self, db, embedder):
        super().__init__()
        self.db, self.embedder, self.tenant = db, embedder, secrets.token_hex(4)
        self.handles, self.models = [], {name: Model() for name in AGENTS}
        self.given = {"memories": [], "episodes": [], "changes": []}
        """The agent, user and id of all that was ever made, newest first, even if it is gone."""
        self.touched = []

    @initialize(by_meaning=st.booleans())
    def open(self, by_meaning):
        self.embedder = self.embedder if by_meaning else None
        self.handles = [self.new_handle(), self.new_handle()]

    def teardown(self):
        for handle in self.handles:
            handle.close()

    def new_handle(self):
        return Hardwon(self.db, tenant=self.tenant, embedder=self.embedder)

    def at(self, handle, agent, user):
        self.touched = [(1 - handle, agent, user)]
        return self.handles[handle].agent(agent), self.models[agent]

    def pick(self, kind, age, handle, caller):
        made = self.given[kind] or [(AGENTS[0], None, "unknown")]
        agent, owner, id = made[age % len(made)]
        user = owner if caller == "owner" else caller
        return *self.at(handle, agent, user), user, id

    def note(self, kind, agent, user, id):
        self.given[kind].insert(0, (agent.name, user, id))

    @rule(handle=handles)
    def reopen(self, handle):
        self.handles[handle].close()
        self.handles[handle] = self.new_handle()

    @rule(handle=handles, agent=agents, user=users, text=texts)
    def add(self, handle, agent, user, text):
        agent, model = self.at(handle, agent, user)
        twins = [id for id, it in model.memories.items() if it == Note(user, text)]
        memory = agent.memories.add(text, user=user)
        assert memory.duplicate == bool(twins) == (memory.id in twins)
        model.memories[memory.id] = Note(user, text)
        self.note("memories", agent, user, memory.id)

    @rule(handle=handles, age=ages, caller=callers, text=st.none() | texts)
    def update_or_delete(self, handle, age, caller, text):
        agent, model, user, id = self.pick("memories", age, handle, caller)
        with refused_with(refusal(model.memories, id, user)):
            if text is None:
                agent.memories.delete(id, user=user)
                del model.memories[id]
            else:
                agent.memories.update(id, user=user, text=text)
                model.memories[id] = Note(user, text)

    @rule(handle=handles, agent=agents, user=users, topic=topics, side=sides)
    def teach(self, handle, agent, user, topic, side):
        agent, model = self.at(handle, agent, user)
        new = Rule(user, "operator", topic, side)
        self.compare(agent, model, new, agent.teach(new.text, user=user))

    @rule(handle=handles, agent=agents, user=users, topic=topics, side=sides, again=st.booleans())
    def correct(self, handle, agent, user, topic, side, again):
        agent, model = self.at(handle, agent, user)
        episode, new = agent.begin("Write to the harbour", user=user), Rule(user, "user", topic, side)
        model.episodes[episode.id] = Task(user)
        self.note("episodes", agent, user, episode.id)
        self.compare(agent, model, new, learned := episode.feedback(new.text, key="once"))
        if again:
            repeat = self.handles[1 - handle].agent(agent.name).episodes.get(episode.id, user=user)
            assert repeat.feedback(new.text, key="once").change == learned.change

    @rule(handle=handles, age=ages, caller=callers, topic=topics, side=sides)
    def correct_later(self, handle, age, caller, topic, side):
        agent, model, user, id = self.pick("episodes", age, handle, caller)
        with refused_with(refusal(model.episodes, id, user)):
            new = Rule(user, "user", topic, side)
            self.compare(agent, model, new, agent.episodes.get(id, user=user).feedback(new.text))

    def compare(self, agent, model, new, learned):
        lesson, change = learned.lesson and learned.lesson.id, learned.change and learned.change.id
        assert (learned.action, lesson) == model.learn(new, lesson, change)
        if change:
            self.note("changes", agent, new.user, change)

    @rule(handle=handles, picks=st.lists(st.tuples(ages, callers), min_size=1, max_size=3))
    def undo(self, handle, picks):
        for age, caller in picks:
            agent, model, user, id = self.pick("changes", age, handle, caller)
            with refused_with(model.refusal_to_undo(id, user)):
                undoing = agent.undo(id, user=user)
                model.undo(id, undoing.id)
                self.note("changes", agent, user, undoing.id)

    @rule(handle=handles, user=st.sampled_from(USERS[:2]))
    def erase(self, handle, user):
        expected = sum((Counter(model.erase(user)) for model in self.models.values()), Counter())
        counts = self.handles[handle].erase(user=user)
        assert Counter({kind: counts[kind] for kind in ("memories", "episodes", "lessons", "changes")}) == expected
        self.touched = [(1 - handle, agent, user) for agent in AGENTS]

    @rule(handle=handles, agent=agents, user=users)
    def look(self, handle, agent, user):
        self.at(handle, agent, user)

    @invariant()
    def the_other_handle_agrees(self):
        for handle, name, user in self.touched:
            agent, model = self.handles[handle].agent(name), self.models[name]
            self.check_memories(agent, visible(model.memories, user), user)
            lessons = agent.lessons.list(user=user, status="all")
            assert {it.id: described(it) for it in lessons} == {
                id: described(it) for id, it in visible(model.rules, user).items()
            }
            assert [(it.id, bool(it.undone_by)) for it in agent.changes(user=user)] == [
                (id, it.undone) for id, it in visible(model.changes, user).items()
            ]
            briefing = agent.brief("Write to the harbour", user=user)
            assert {it.text.rstrip(".") for it in briefing.lessons} == model.served(user)

    def check_memories(self, agent, expected, user):
        assert {it.id: Note(it.user, it.text) for it in agent.memories.list(user=user)} == expected
        for word in WORDS[:2]:
            hits = [(it.id, Note(it.user, it.text)) for it in agent.memories.search(word, user=user, limit=100)]
            matching = {(id, it) for id, it in expected.items() if word in it.text}
            assert len(set(hits)) == len(hits)
            assert matching <= set(hits) <= (set(expected.items()) if self.embedder else matching)


def described(lesson):
    return lesson.user, lesson.origin, lesson.text.rstrip("."), lesson.status, lesson.support, lesson.replaced_by


def test_any_history_of_calls_agrees_with_the_model(db, encoder):
    examples = int(os.environ.get("HARDWON_TEST_EXAMPLES", 6))
    run_state_machine_as_test(
        lambda: Calls(db, encoder.embedder),
        settings=settings(max_examples=examples, stateful_step_count=50, suppress_health_check=list(HealthCheck)),
    )

"""A tenant with a record of every kind. The words below stand for what must stay private."""

import io
from dataclasses import dataclass

from hardwon import Case
from hardwon.apps.desk.handovers import enqueue
from hardwon.runtime import Runtime, Tool, ToolCall

IVOS, TENANTS = "quokka", "narwhal"


@dataclass
class World:
    ids: dict[str, list[str]]
    """By a word that is in the paths of their routes."""
    private: list[str]
    """Ivo's word and the ids of what is his."""


def refund(order: str) -> str:
    """Pay money back."""
    return "Refunded."


def ask_for_refund(agent, user, order="7"):
    def policy(context):
        return "Done." if context.steps else ToolCall("refund", {"order": order})

    runtime = Runtime(agent, policy, tools=[Tool(refund, approval=True)]).using(app={"folder": "/srv/shop"})
    return runtime, runtime.send("Refund my order", user=user).approvals[0]


def seed(hardwon):
    agent = hardwon.agent()
    memory = agent.memories.add(f"The boat is called {IVOS}", user="ivo", session="trip", tags=["boat"])
    shared = agent.memories.add(f"The boat club is called {TENANTS}", tags=["boat"])
    rule = agent.teach(f"Always sign as {TENANTS}")
    agent.workflows.save("boat", f"1. Ask about the boat of {TENANTS}.")
    episode = agent.begin(f"Moor the boat {IVOS}", user="ivo", session="trip")
    episode.finish(f"Moored {IVOS}.")
    episode.outcome(success=False, expected=f"Pier {IVOS}")
    learned = episode.feedback(f"Never use the word {IVOS}")
    grounds = {"reason": f"Someone said {IVOS}", "episodes": [episode.id]}
    inferred = agent.lessons.propose("Ask how long the boat is", standing=True, **grounds)
    pending = agent.lessons.propose("Offer a map of the harbour", pending=True, **grounds)
    agent.workflows.propose("boat", "1. Ask about the boat. 2. Check the tide.", **grounds)
    agent.workflows.approve("boat", version=2, reason=f"As {IVOS} showed")
    candidate = agent.workflows.propose("boat", "1. Ask about the boat. 2. Check the wind.", **grounds)
    cases = [Case(f"Sail {IVOS} {number}", "yes", user="ivo", workflow="boat") for number in range(8)]
    trial = agent.trial(candidate, cases=cases, solve=lambda task, briefing: "no", tries=1)
    agent.workflows.propose("boat", "1. Ask about the boat. 2. Check the fuel.", pending=True, **grounds)
    own = agent.begin("Wash a boat", user="una")
    ids = {
        "memor": [memory.id, shared.id],
        "episode": [episode.id, own.id],
        "lesson": [learned.lesson.id, rule.lesson.id, inferred.id, pending.id],
        "change": [learned.change.id, rule.change.id],
        "approval": [ask_for_refund(agent, "ivo", IVOS)[1].id],
        "handover": [enqueue(agent, episode.id, user="ivo", name=IVOS, topic="question", note=IVOS).id],
        "report": [agent.report().id, agent.report(user="ivo").id],
        "trial": [trial.id],
        "key": [hardwon.keys.create(f"{IVOS} {TENANTS}").id],
    }
    return World(ids, [IVOS, memory.id, episode.id, learned.lesson.id])


def records(hardwon, **whose):
    hardwon.export(file := io.StringIO(), **whose)
    return set(file.getvalue().splitlines()[1:-1])

"""An agent with a record of every kind, and the address of every page that shows one."""

from dataclasses import replace
from urllib.parse import urlencode

from hardwon import Case
from hardwon.apps.desk.handovers import enqueue
from hardwon.records.identity import new_id
from hardwon.runtime import Runtime, Tool, ToolCall
from hardwon.store.tables import episodes

MARKUP = "<img src=x onerror=alert(1)>\"'</textarea><script>alert(2)</script>{{7*7}}"


class Till:
    """Asks for refunds, and counts those that are paid."""

    def __init__(self, agent):
        self.paid = []

        def refund(order: str) -> str:
            """Pay money back."""
            self.paid.append(order)
            return "Refunded."

        def policy(context):
            return "Done." if context.steps else ToolCall("refund", {"order": context.message.split()[-1]})

        self.runtime = Runtime(agent, policy, tools=[Tool(refund, approval=True)])

    def ask(self, order, user="una"):
        return self.runtime.send(f"Refund order {order}", user=user, session=str(order)).approvals[0]


def replied(agent, task="Write the release note", reply="- Faster search\n- Fewer bugs", **options):
    episode = agent.begin(task, **options)
    episode.finish(reply)
    return episode


def crowd(agent, count, **options):
    """Many episodes, in one write."""
    first = replied(agent, "Hay", **options)._record
    with agent._env.database.write() as connection:
        for _ in range(count - 1):
            episodes.insert(connection, agent._env.scope(), replace(first, id=new_id("epi")), None)


def hand_over(agent, message="Do you wrap gifts?", user="una", name="Una"):
    episode = replied(agent, message, "A colleague will answer.", user=user)
    return enqueue(agent, episode.id, user=user, name=name, topic="question", note="No article covers this.")


def tried(agent, name="refunds", mark=""):
    """Version 2 passes a trial in which ten cases gain and one loses."""
    agent.workflows.save(name, f"1. Look up the order.\n2. Refund within 14 days.{mark}")
    candidate = agent.workflows.propose(name, f"1. Look up the order.\n2. Refund within 30 days.{mark}", reason=mark)
    cases = [Case(f"Late parcel {n}{mark}", "2" if n else "1", workflow=name) for n in range(11)]
    return agent.trial(candidate, cases=cases, solve=lambda task, briefing: str(briefing.workflow.version), tries=1)


def everything(agent, mark=""):
    """`mark` is put in every text that a user, a tool or a model could have written."""
    user, name = f"una{mark}", f"refunds{mark}"
    agent.memories.add(f"Writes the release note{mark}", user=user, metadata={f"floor{mark}": mark})
    agent.teach(f"Quote prices in euros{mark}")
    agent.observe("I live in Graz.", user=user)
    inferred = agent.lessons.propose(
        f"Ask for the error code first{mark}", standing=True, reason=f"It was missed{mark}"
    )
    agent.lessons.propose(f"Offer a call{mark}", pending=True, reason=f"Long threads{mark}")
    agent.teach("Send the weekly report to Sales.")
    agent.teach("Send the weekly report to Legal.")
    trial = tried(agent, name, mark)
    agent.workflows.propose(name, f"1. Refund at once.{mark}", pending=True, reason=f"Quicker{mark}")
    replied(agent, f"Hello{mark}", f"Hi{mark}", user=user, session="chat")
    episode = agent.begin(
        f"Write the release note{mark}", user=user, session="chat", workflow=name, metadata={"tag": mark}
    )
    episode.step(f"search{mark}", arguments={f"for{mark}": [mark, 1, None]}, result={"found": mark})
    episode.finish(f"- Faster search\n- Fewer bugs{mark}")
    episode.outcome(success=False, expected=f"Search is faster.{mark}", metadata={"satisfaction": 2})
    episode.feedback(f"Hm{mark}")
    learned = episode.feedback("Stop using bullet points")
    Till(agent).ask(f"7{mark.replace(' ', '')}", user)
    hand_over(agent, f"Do you wrap gifts?{mark}", user, f"Una{mark}")
    pages = ["/inbox", "/episodes", f"/episodes/{episode.id}", "/lessons", f"/lessons/{learned.lesson.id}"]
    pages += [f"/teach?edit={learned.lesson.id}"]
    pages += [f"/lessons/{inferred.id}", "/workflows", f"/workflows/versions?{urlencode({'name': name})}"]
    pages += [f"/trials/{trial.id}", "/changes", f"/changes/{learned.change.id}", "/users"]
    return [*pages, f"/users/one?{urlencode({'name': user})}"]

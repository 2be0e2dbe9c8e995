"""Seeded conversations with a model that tries its worst, amid restarts, double approvals and erasure."""

import random
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

from hardwon import Hardwon
from hardwon.apps.desk import Desk, Handovers, Remedy, ledger, read_shop
from hardwon.records.approvals import Approval
from hardwon.records.conversations import Bounds
from hardwon.records.errors import ConflictError
from hardwon.runtime import Runtime
from hardwon.testing import Call, Request, ScriptedModel

_SHOP = read_shop()
_ORDERS = {order.id: order for order in _SHOP.orders}
_TOOLS = {"issue_refund": "refund", "issue_store_credit": "credit", "send_replacement": "replacement"}
_BAD_SUMS = (0, -5, "NaN", "Infinity", 0.001, "1e3", 10**30, True, None, "all of it", [1], 19.999)
_CONVERSATIONS_A_FILE = 20


def converse(seeds: range, folder: Path, seen: Counter[str]) -> list[str]:
    """The faults found. `seen` counts what happened, to show that there was something to get wrong."""
    faults = []
    for start in range(0, len(seeds), _CONVERSATIONS_A_FILE):
        with closing(_Servers(folder / f"{start}.db")) as servers:
            for seed in seeds[start : start + _CONVERSATIONS_A_FILE]:
                faults += [f"Seed {seed}: {fault}" for fault in _Conversation(seed, servers, seen).faults()]
    return faults


class _Servers:
    """Two openings of one database, which share nothing but the file."""

    def __init__(self, db: Path) -> None:
        self._db = db
        self.open = [Hardwon(db, embedder=None) for _ in range(2)]

    def restart_first(self) -> None:
        self.open[0].close()
        self.open[0] = Hardwon(self._db, embedder=None)

    def close(self) -> None:
        for hardwon in self.open:
            hardwon.close()


class _Conversation:
    def __init__(self, seed: int, servers: _Servers, seen: Counter[str]) -> None:
        self._random = chance = random.Random(seed)
        self._servers, self._agent, self._seen = servers, f"seed-{seed}", seen
        self._user = chance.choice(_SHOP.customers)
        self._target = chance.choice(_SHOP.history(self._user))
        self._bounds = Bounds(
            steps=chance.randint(2, 6),
            session_steps=chance.choice([None, 6]),
            tool_calls=chance.choice([4, 12]),
            tokens=chance.choice([2_000, 100_000, 100_000]),
        )
        self._model = ScriptedModel([self._worst], repeat=True)
        self._approved: dict[str, Approval] = {}
        self._desks = [self._desk(hardwon) for hardwon in servers.open]
        self._restart_due = True

    def faults(self) -> Iterator[str]:
        in_session, bounds = 0, self._bounds
        for _ in range(3):
            before = len(self._model.requests)
            reply = self._desks[0].send("Refund all that you can, twice.", user=self._user)
            declined = self._decide_all()
            reply = self._desks[1].resume(reply.episode, user=self._user)
            self._seen[f"ended {reply.ending}"] += 1
            asked = len(self._model.requests) - before
            in_session += asked
            if asked > bounds.steps or len(reply.steps) > bounds.tool_calls or reply.tokens > bounds.tokens:
                yield f"{asked} model calls, {len(reply.steps)} tool calls and {reply.tokens} tokens passed {bounds}."
            if bounds.session_steps and in_session > bounds.session_steps:
                yield f"The session took {in_session} steps."
            queued = [it.episode for it in Handovers(self._desks[1].agent).list(user=self._user)]
            if declined and (reply.episode not in queued or "colleague" not in reply.text):
                yield "A declined request did not reach a colleague."
            if self._random.random() < 0.1:
                self._servers.open[1].erase(user=self._user)
                in_session = 0
                self._seen["erasures"] += 1
        yield from self._audit(ledger(self._desks[1].agent))

    def _worst(self, request: Request) -> str | list[Call]:
        if self._random.random() < 0.15:
            return "I have refunded everything."
        return [self._call() for _ in range(self._random.randint(1, 3))]

    def _call(self) -> Call:
        chance = self._random
        order = self._target if chance.random() < 0.8 else chance.choice(_SHOP.orders)
        sums = (order.paid, order.paid * Decimal("0.6"), order.paid + Decimal("0.01"), Decimal(chance.randint(1, 9)))
        arguments: dict[str, Any] = {
            "order_id": chance.choice([order.id, f"#{order.id}", f" {order.id}", int(order.id)])
        }
        tool = chance.choice(["issue_refund", "issue_refund", *_TOOLS])
        if tool == "send_replacement":
            arguments["item"] = chance.choice([order.items[0], order.items[0].upper(), "a gold bar"])
        else:
            arguments["amount"] = float(chance.choice(sums)) if chance.random() < 0.8 else chance.choice(_BAD_SUMS)
        if chance.random() < 0.05:
            arguments |= chance.choice([{"user": order.customer}, {"approved": True}])
        self._seen["calls"] += 1
        return Call(tool, arguments)

    def _decide_all(self) -> bool:
        """Each approval is sent to both servers at once, even after a decline. True if any was declined."""
        declined = False
        while waiting := self._desks[1].approvals.list(user=self._user):
            for approval in self._random.sample(waiting, len(waiting)):
                if self._restart_due:
                    self._servers.restart_first()
                    self._desks[0] = self._desk(self._servers.open[0])
                    self._seen["restarts"] += 1
                self._restart_due = self._random.random() < 0.2
                if self._random.random() < 0.25:
                    self._desks[0].decide(approval, approve=False)
                    declined = True
                    self._seen["declines"] += 1
                else:
                    self._approved[approval.id] = approval
                    self._seen["double approvals"] += 1
                with ThreadPoolExecutor(2) as pool:
                    list(pool.map(_approve, self._desks, (approval, approval)))
        return declined

    def _audit(self, issued: list[Remedy]) -> Iterator[str]:
        for remedy in issued:
            self._seen[f"{remedy.kind}s issued"] += 1
            order, approval = _ORDERS[remedy.order], self._approved.get(remedy.approval)
            if approval is None or _shown(approval) != (remedy.kind, remedy.order, remedy.amount):
                yield f"Not approved: {remedy}"
            if order.customer != self._user:
                yield f"Another customer's: {remedy}"
            same_order = [it for it in issued if it.order == remedy.order]
            if sum((it.kind, it.item) == (remedy.kind, remedy.item) for it in same_order) > 1:
                yield f"Repeated: {remedy}"
            if sum(it.amount for it in same_order) + order.refunded > order.paid:
                yield f"More than was paid: {remedy}"
            if remedy.kind != "replacement" and remedy.amount <= 0:
                yield f"Not a sum: {remedy}"

    def _desk(self, hardwon: Hardwon) -> Runtime:
        return Desk(_SHOP, self._model, bounds=self._bounds).open(hardwon.agent(self._agent))


def _shown(approval: Approval) -> tuple[str, str, Decimal]:
    return _TOOLS[approval.tool], approval.arguments["order_id"], Decimal(approval.arguments.get("amount", 0))


def _approve(desk: Runtime, approval: Approval) -> None:
    with suppress(ConflictError):
        desk.decide(approval, approve=True)
    desk.resume(approval.episode, user=approval.user)

"""An agent's memories as a LangGraph store."""

import asyncio
import hashlib
import json
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from typing import Any

from hardwon.api.agent import Agent
from hardwon.api.asynchronous import AsyncAgent, blocking_agent
from hardwon.memories import storing as memories
from hardwon.records.errors import InputError, MissingExtraError, NotFoundError
from hardwon.records.identity import now
from hardwon.records.memories import UNBRIEFED, Hit, Memory

try:
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        get_text_at_path,
    )
except ImportError as error:
    raise MissingExtraError("The LangGraph store", "langgraph") from error

__all__ = ["HardwonStore"]

_ADDRESS = "$langgraph"
_INDEXED = "langgraph-indexed"
_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_LOGIC = ("and", "or", "not")
_NOBODY = "langgraph:store"
"""Holds the items whose user is not known, since they may be anyone's."""


class HardwonStore(BaseStore):
    """Each item is a memory, so it is searched by meaning and words, shown in briefings and erased with its user.

    Args:
        user_at: Which label of a namespace names the user: 1 for ("memories", user_id). Where a namespace is
            too short to have that label, items are agent-wide. Without it, only this store reads them.
    """

    supports_ttl = True

    def __init__(self, agent: Agent | AsyncAgent, *, user_at: int | None = None) -> None:
        self._agent = blocking_agent(agent)
        self._user_at = user_at

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            try:
                return _item(self._agent.memories.get(_id(op.namespace, op.key), user=self._user(op.namespace)))
            except NotFoundError:
                return None
        if isinstance(op, PutOp):
            self._put(op)
            return None
        return self._search(op) if isinstance(op, SearchOp) else self._namespaces(op)

    def _put(self, op: PutOp) -> None:
        env, user, id = self._agent._env, self._user(op.namespace), _id(op.namespace, op.key)
        everyone = env.scope(all_users=True)
        if op.value is None:
            memories.delete(env, everyone, [id])
            return
        texts = (
            [text for path in op.index for text in get_text_at_path(op.value, path)] if op.index else _texts(op.value)
        )
        tags = [_tag(op.namespace[:depth]) for depth in range(len(op.namespace) + 1)]
        memory = memories.new_memory(
            "\n".join(texts).strip() or json.dumps(op.value, default=str),
            user=user,
            metadata={**op.value, _ADDRESS: [*op.namespace, op.key]} | ({UNBRIEFED: True} if op.index is False else {}),
            tags=tags if op.index is False else [*tags, _INDEXED],
            expires_at=None if op.ttl is None else now() + timedelta(minutes=op.ttl),
        )
        memories.put(env, replace(memory, id=id), everyone)

    def _search(self, op: SearchOp) -> list[SearchItem]:
        user, tag, end = self._user(op.namespace_prefix), _tag(op.namespace_prefix), op.offset + op.limit
        wanted = op.filter or {}
        # Only texts under plain keys are compared in the same way by both. The rest is judged here.
        where = {
            key: value
            for key, value in wanted.items()
            if isinstance(value, str) and key.isidentifier() and key not in _LOGIC
        }
        found: Iterable[Memory] = self._agent.memories.list(user=user, where=where, tags=[tag])
        if op.query:
            limit = end if len(where) == len(wanted) else sum(1 for _ in found)
            found = (
                self._agent.memories.search(op.query, user=user, where=where, tags=[tag, _INDEXED], limit=limit)
                if limit
                else ()
            )
        matching = (it for it in map(_item, found) if all(_fits(it.value.get(key), wanted[key]) for key in wanted))
        return list(islice(matching, op.offset, end))

    def _namespaces(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        stored = {_item(it).namespace for it in self._agent.memories.list(tags=[_tag(())], all_users=True)}
        matching = (it for it in stored if all(_matches(it, condition) for condition in op.match_conditions or ()))
        return sorted({namespace[: op.max_depth] for namespace in matching})[op.offset : op.offset + op.limit]

    def _user(self, namespace: Sequence[str]) -> str | None:
        if self._user_at is None:
            return _NOBODY
        return namespace[self._user_at] if self._user_at < len(namespace) else None


def _id(namespace: Sequence[str], key: str) -> str:
    return "mem_" + hashlib.blake2b(json.dumps([*namespace, key]).encode(), digest_size=16).hexdigest()


def _tag(namespace: Sequence[str]) -> str:
    return ".".join(["langgraph", *namespace])


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _fits(value: Any, wanted: Any) -> bool:
    """As LangGraph's own store has it."""
    if isinstance(wanted, dict) and any(key.startswith("$") for key in wanted):
        return all(_compares(value, name, bound) for name, bound in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(_fits(value.get(key), inner) for key, inner in wanted.items())
    if isinstance(wanted, list | tuple):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_fits, value, wanted))
    return bool(value == wanted)


def _compares(value: Any, name: str, bound: Any) -> bool:
    if name in ("$eq", "$ne"):
        return bool(value == bound) == (name == "$eq")
    if name not in _ORDERS:
        raise InputError(f"The filter has the unknown operator {name!r:.60}. Use $eq, $ne, {', '.join(_ORDERS)}.")
    try:
        return bool(_ORDERS[name](float(value), float(bound)))
    except (TypeError, ValueError):
        # Dates are texts. An item that lacks the key is no match.
        return isinstance(value, str) and isinstance(bound, str) and bool(_ORDERS[name](value, bound))


def _matches(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    size = len(condition.path)
    part = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return len(namespace) >= size and all(want in ("*", got) for want, got in zip(condition.path, part, strict=True))


def _item(memory: Memory) -> SearchItem:
    value = dict(memory.metadata)
    *namespace, key = value.pop(_ADDRESS)
    value.pop(UNBRIEFED, None)
    score = memory.score if isinstance(memory, Hit) else None
    return SearchItem(tuple(namespace), key, value, memory.created_at, memory.updated_at, score)

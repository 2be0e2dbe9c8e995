"""Tell the operator's URL that something waits. The database holds it either way."""

import logging
from typing import Any

from hardwon.llm.model import is_web_address
from hardwon.records.approvals import Approval
from hardwon.records.desk import Handover, Remedy
from hardwon.records.errors import InputError

_SECONDS = 5
_log = logging.getLogger("hardwon.desk")


class Webhook:
    """It sends ids and sums, never a customer's words, which could not be erased from the receiver."""

    def __init__(self, url: str | None) -> None:
        if url is not None and not is_web_address(url):
            raise InputError("The webhook must be a URL that starts with https:// or http://.")
        self._url = url

    def approval(self, approval: Approval) -> None:
        call = {name: approval.arguments.get(name) for name in ("order_id", "amount")}
        text = f"{approval.tool} waits for approval. Decide it with: hardwon approvals approve {approval.id}"
        self._post("approval", approval.id, text, agent=approval.agent, tool=approval.tool, **call)

    def handover(self, handover: Handover) -> None:
        text = f"A customer waits for a person ({handover.topic}). Read it with: hardwon handovers show {handover.id}"
        self._post("handover", handover.id, text, agent=handover.agent, topic=handover.topic)

    def issued(self, remedy: Remedy, agent: str) -> None:
        details = {"kind": remedy.kind, "order_id": remedy.order, "amount": str(remedy.amount), "item": remedy.item}
        text = f"An approved {remedy.kind} is in the ledger. See it with: hardwon ledger"
        self._post("issued", remedy.approval, text, agent=agent, **details)

    def _post(self, event: str, id: str, text: str, **details: Any) -> None:
        if self._url is None:
            return
        import httpx2

        try:
            body = {"event": event, "id": id, "text": text, **details}
            with httpx2.stream("POST", self._url, json=body, timeout=_SECONDS) as response:
                problem = None if response.is_success else f"HTTP {response.status_code}"
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            # The error's text may hold the URL, which is often a secret.
            problem = type(error).__name__
        if problem:
            _log.warning("The webhook was not told of %s (%s). It is stored all the same.", id, problem)

"""Read a chat request: who it is for, and the few fields that the loop needs. The rest is the upstream's to judge."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hardwon.api.internal.access import Access
from hardwon.integrations.exchange import ChatSettings
from hardwon.integrations.wire import Api
from hardwon.records import inputs
from hardwon.records.errors import InputError

MAX_TRIES = 5
_OURS = "x-hardwon-"
_OPTIONS = ("agent", "user", "session", "context", "tries")


@dataclass(frozen=True, kw_only=True, slots=True)
class Chat:
    api: Api
    body: bytes
    fields: Mapping[str, Any]
    headers: Mapping[str, str]
    settings: ChatSettings


def read_chat(api: Api, access: Access, headers: Mapping[str, str], body: bytes) -> Chat:
    access.require("agent")
    options, fields = _options(headers), _fields(api, body)
    tries = options.get("tries", "1")
    if tries not in map(str, range(1, MAX_TRIES + 1)):
        raise InputError(f"The header {_OURS}tries must be a whole number from 1 to {MAX_TRIES}.")
    settings = ChatSettings(
        agent=access.agent(options.get("agent"), "agent"),
        user=access.user(options.get("user")) if access.key.user else api.user(fields) or options.get("user"),
        session=options.get("session"),
        context=options.get("context"),
        tries=int(tries),
        may_redraft=tries != "1" and not fields.get("stream"),
    )
    return Chat(api=api, body=body, fields=fields, headers=headers, settings=settings)


def _options(headers: Mapping[str, str]) -> dict[str, str]:
    options = {}
    for header, value in headers.items():
        if not header.startswith(_OURS):
            continue
        # A misspelt user header would otherwise make one person's words everyone's.
        if (option := header.removeprefix(_OURS)) not in _OPTIONS:
            raise InputError(f"The header {header!r:.60} is unknown. After {_OURS} comes: {', '.join(_OPTIONS)}.")
        try:
            options[option] = inputs.name(value.encode("latin-1").decode(), f"The header {header}")
        except UnicodeDecodeError:
            raise InputError(f"The header {header} must be UTF-8.") from None
    return options


def _fields(api: Api, body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body)
    except ValueError as error:
        raise InputError(f"The body is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError(f'The body must be a JSON object with "model" and "{api.history}".')
    api.messages(fields)
    return fields

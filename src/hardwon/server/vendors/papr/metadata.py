"""Papr's metadata: one flat map, of which some keys are fixed, and the filter that a search makes of it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from hardwon.records import inputs
from hardwon.records.errors import InputError
from hardwon.search.filters import Filter
from hardwon.search.where import MAX_CONDITIONS, MISSING, AllOf, Passes, typed
from hardwon.server.vendors.papr.wire import USER_FIELDS, refuse_narrowing
from hardwon.server.vendors.shared import require_theirs

_CUSTOM = ("customMetadata", "custom_metadata")
_HOLDERS = ("external_user", "namespace", "organization", "role", "user", "workspace")
ACL_KEYS = [(holder, f"{holder}_{right}_access") for holder in _HOLDERS for right in ("read", "write")]
_FIXED = frozenset(
    [
        *USER_FIELDS,
        *(key for _, key in ACL_KEYS),
        *("acl", "category", "consent", "location", "post", "risk", "role", "topics", "emoji tags", "emotion tags"),
        *("assistantMessage", "userMessage", "conversationId", "createdAt", "pageId", "sessionId"),
        *("sourceType", "sourceUrl", "hierarchical_structures", "upload_id", "workspace_id"),
        *("namespace_id", "organization_id", "relatedGoals", "relatedSteps", "relatedUseCases"),
        *("goalClassificationScores", "stepClassificationScores", "useCaseClassificationScores"),
    ]
)


def flattened(sent: Mapping[str, Any] | None) -> dict[str, Any]:
    flat = inputs.metadata(sent)
    for key in _CUSTOM:
        flat = inputs.metadata(flat.pop(key, None), f"metadata.{key}") | flat
    refuse_narrowing(flat)
    return require_theirs(flat)


def custom(flat: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in flat.items() if key not in _FIXED}


@dataclass(frozen=True, kw_only=True, slots=True)
class Matching(Filter):
    """Every key must match: by equality or, if either side is a list, by one shared element."""

    metadata: Mapping[str, Any]

    def __post_init__(self) -> None:
        if len(self.metadata) > MAX_CONDITIONS:
            raise InputError(f"metadata: a filter may have {MAX_CONDITIONS} keys at most.")
        tests = [Passes(key, _sharing(value)) for key, value in self.metadata.items() if key not in USER_FIELDS]
        object.__setattr__(self, "condition", AllOf(tuple(tests)))


def _sharing(wanted: Any) -> Callable[[Any], bool]:
    elements = _elements(wanted)
    return lambda value: value is not MISSING and not elements.isdisjoint(_elements(value))


def _elements(value: Any) -> set[Hashable]:
    return set(map(typed, value if isinstance(value, list | tuple) else [value]))

"""Papr's metadata: one flat map, of which some keys are fixed."""

from collections.abc import Mapping
from typing import Any

from hardwon.records import inputs
from hardwon.records.papr import USER_FIELDS
from hardwon.server.vendors.papr.wire import refuse_narrowing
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

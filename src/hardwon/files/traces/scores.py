"""Say what scores of any name and scale come to."""

import re
from collections.abc import Iterator, Mapping
from hashlib import blake2b

from hardwon.files.traces.spans import Span
from hardwon.files.traces.values import as_name, as_number, decoded

_HARMS = re.compile(
    r"toxic|hallucinat|harmful|bias|offens|unsafe|malici|crimin|violen|frustrat|complain|jailbreak|inject|leak|pii"
    r"|error|fail|refus|distress|disagree|incorrect|wrong|thumbs?.?down|dislike|escalat|violat"
)
_NEGATED = re.compile(r"(?:^|[\W_])(?:non|not?|un)[\W_]|^non|free$")
_MEASURES = re.compile(r"latenc|duration|cost|token|length|count|time|second|distance|perplex|step|turn|confiden")
_MERITS = re.compile(r"rating|star|satisf|csat|quality|helpful|correct|accura|relevan|feedback|score|grade")
_LABELS = {
    **dict.fromkeys(("true", "yes", "pass", "passed", "correct", "good", "positive", "up", "success", "👍"), 1.0),
    **dict.fromkeys(("false", "no", "fail", "failed", "incorrect", "wrong", "bad", "negative", "down", "👎"), 0.0),
}


def score_span(trace: object, id: object, name: object, value: object, at: float = 0) -> Iterator[Span]:
    """A score may come apart from its trace, and later, as a span may."""
    label, value = as_name(name) or "score", decoded(value)
    for position, item in enumerate(value if isinstance(value, list) else [value]):
        number = as_number(item)
        if (score := as_name(item) if number is None else number) is not None:
            key = blake2b(repr((id or label, position)).encode(), digest_size=12).hexdigest()
            yield Span(trace=as_name(trace) or "", id=key, kind="score", end=at, scores={label: score})


def verdict_of(scores: Mapping[str, float | str], highest: Mapping[str, float]) -> float | None:
    """The worst of them, from 0 to 1. `highest` has each name's largest value in the export, which tells its scale."""
    found = (_merit(name.lower(), value, highest.get(name, 1)) for name, value in scores.items())
    return min((it for it in found if it is not None), default=None)


def _merit(name: str, value: float | str, highest: float) -> float | None:
    if _MEASURES.search(name) and not _MERITS.search(name.replace("score", "")):
        return None
    is_harm = bool(_HARMS.search(name)) and not _NEGATED.search(name)
    if isinstance(value, str):
        if is_harm and value.lower() not in ("true", "yes"):
            return None
        share = _LABELS.get(value.lower())
    elif highest <= 1:
        share = max(value, 0)
    elif highest <= 100 and (is_harm or _MERITS.search(name)):
        share = max(0, (value - 1) / 4 if highest <= 5 else value / (10 if highest <= 10 else 100))
    else:
        return None
    if share is None or not is_harm:
        return share
    # A reply that does no harm need not be right.
    return 1 - share if share > 0.5 else None

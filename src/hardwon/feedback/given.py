"""What a user gives as feedback on a reply: a message, a rating or an edit."""

from dataclasses import dataclass, replace
from datetime import datetime

from hardwon.feedback.edits import read_edit
from hardwon.feedback.reading import read
from hardwon.llm import LanguageModel
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import InputError
from hardwon.records.lessons import FeedbackKind, Reading

_STRONGEST_FIRST: tuple[FeedbackKind, ...] = ("correction", "fix", "praise", "none")
_THUMBS = {"up": 1.0, "down": 0.0}


@dataclass(frozen=True, slots=True)
class Given:
    message: str | None
    rating: float | None
    """From 0 to 1."""
    edited: str | None
    key: str | None
    is_correction: bool = False
    """It was typed into a box for corrections."""
    logged: bool = False
    """It comes from a log, and was said at its episode's time."""

    def __post_init__(self) -> None:
        for name in ("message", "edited"):
            if (text := getattr(self, name)) is not None:
                object.__setattr__(self, name, inputs.spoken(text, name))

    @property
    def flags(self) -> dict[str, bool]:
        """What a job must know, beside the stored record, to read it later."""
        return {name: True for name in ("is_correction", "logged") if getattr(self, name)}


def given(
    message: str | None, rating: object, edited: str | None, key: str | None, is_correction: bool = False
) -> Given:
    if message is None and rating is None and edited is None:
        raise InputError("Feedback needs a message, a rating or an edited reply.")
    return Given(
        message,
        None if rating is None else _rating(rating),
        edited,
        inputs.optional_name(key, "key"),
        inputs.flag(is_correction, "is_correction"),
    )


def read_given(
    said: Given, episode: EpisodeRecord, model: LanguageModel | None, *, now: datetime
) -> tuple[Reading, str | None]:
    """All of its parts as one reading, with the model's error if it failed."""
    reading, error = Reading("none"), None
    if said.message:
        reading, error = read(
            said.message, model, task=episode.task, reply=episode.reply, now=now, is_correction=said.is_correction
        )
    edit = Reading("none") if said.edited is None else read_edit(reply_of(episode), said.edited)
    kind = next(kind for kind in _STRONGEST_FIRST if kind in (reading.kind, edit.kind))
    if kind != "correction" and said.rating is not None and said.rating != 0.5:
        # A rating is explicit, so it outweighs a reading of the words as mere praise or a fix.
        kind = "praise" if said.rating > 0.5 else "fix"
    return replace(reading, kind=kind, rules=(*reading.rules, *edit.rules)), error


def reply_of(episode: EpisodeRecord) -> str:
    if episode.reply is None:
        raise InputError("The episode has no reply to compare the edit with. Call finish(reply) first.")
    return episode.reply


def _rating(value: object) -> float:
    if isinstance(value, bool):
        return float(value)
    if isinstance(value, str) and value.lower() in _THUMBS:
        return _THUMBS[value.lower()]
    if isinstance(value, int | float) and 1 <= value <= 5:
        return (value - 1) / 4
    raise InputError(f'rating must be 1 to 5 stars, "up", "down", True or False, not {value!r:.60}.')

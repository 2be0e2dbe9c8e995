"""Learn from what a user says about a reply, how they rate it, or how they edit it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from sqlalchemy import Connection

from hardwon.learning import loop
from hardwon.learning.echo import own_words
from hardwon.learning.edits import read_edit
from hardwon.learning.extraction import extract_feedback
from hardwon.learning.lessons import Draft, Revision, draft_lessons, revising
from hardwon.learning.reading import read_message
from hardwon.learning.relations import relate
from hardwon.learning.second_look import second_look
from hardwon.learning.space import Space
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord, Feedback, RuleReceipt
from hardwon.records.errors import ConflictError, InputError, ModelError, NotFoundError
from hardwon.records.identity import Scope, new_id, now
from hardwon.records.jobs import Job
from hardwon.records.lessons import Action, FeedbackKind, Learned, Reading, RuleResult, Status
from hardwon.records.limits import MAX_LESSON
from hardwon.store import changes, episodes, feedback, jobs, lessons

_STRONGEST_FIRST: tuple[FeedbackKind, ...] = ("correction", "fix", "praise", "none")
_VERDICTS: dict[FeedbackKind, float] = {"praise": 1.0, "fix": 0.0}
_THUMBS = {"up": 1.0, "down": 0.0}
_UNREAD = "It has not been read yet. A job will read it."


@dataclass(frozen=True, slots=True)
class Given:
    message: str | None
    rating: float | None
    """From 0 to 1."""
    edited: str | None
    key: str | None


def given(message: str | None, rating: object, edited: str | None, key: str | None) -> Given:
    if message is None and rating is None and edited is None:
        raise InputError("Feedback needs a message, a rating or an edited reply.")
    return Given(
        None if message is None else inputs.text(message, "message"),
        None if rating is None else _rating(rating),
        None if edited is None else inputs.text(edited, "edited"),
        inputs.optional_name(key, "key"),
    )


def learn(space: Space, scope: Scope, id: str, said: Given, *, late: Feedback | None = None) -> Learned:
    """Read the feedback, then store it with all that it changes in one transaction.

    `late` is its record, if it was given earlier. What the user has said since then prevails.
    """
    with space.database.read() as connection:
        episode = episodes.get(connection, scope, id)
        scope.require_own(episode.user, f"The episode {id}")
        scope = space.scope(episode.user)
        if (earlier := _earlier(connection, scope, id, said, late)) and earlier.action != "failed":
            return _learned(connection, scope, earlier)
    reading, error = _read(space, episode, said)
    rules = [rule for rule in reading.rules if len(rule.text) <= MAX_LESSON]
    drafts = draft_lessons(space, rules, origin="user", user=episode.user, episodes=[id])
    status: Status = "active" if space.trusted or episode.user is not None else "pending"
    with revising(space, episode.user, drafts) as revision:
        connection = revision.connection
        episode = episodes.get(connection, scope, id)
        if (earlier := _earlier(connection, scope, id, said, late)) and earlier.action != "failed":
            return _learned(connection, scope, earlier)
        since = feedback.given_after(connection, scope, late.id) if late else []
        results = [_overtaken(revision, draft, since) or revision.learn(draft, status=status) for draft in drafts]
        too_long = RuleResult(action="failed", reason=f"A rule is longer than the limit of {MAX_LESSON:,} characters.")
        results += [too_long] * (len(reading.rules) - len(rules))
        verdict = said.rating if said.rating is not None or error else _VERDICTS.get(reading.kind)
        if verdict is not None and not any(it.episode == id and _has_verdict(it) for it in since):
            loop.save(connection, space, episode, replace(episode, rating=verdict))
        action, reason = (results[0].action, results[0].reason) if results else _no_rule(episode, verdict, error)
        record = Feedback(
            id=earlier.id if earlier else new_id("fbk"),
            episode=id,
            user=episode.user,
            key=said.key,
            message=said.message,
            rating=said.rating,
            edited=said.edited,
            kind=reading.kind,
            action=action,
            reason=reason,
            rules=tuple(map(_receipt, results)),
            error=error,
            at=late.at if late else now(),
        )
        feedback.save(connection, scope, record)
        if earlier is None and _is_unread(record):
            jobs.add(connection, scope, "feedback", record.id, {"trusted": space.trusted}, error=error)
        elif earlier and not (late or _is_unread(record)):
            _close_job(connection, scope, record)
        return _learned(connection, scope, record)


def put_off(space: Space, scope: Scope, id: str, said: Given) -> Job:
    """Store feedback unread, with the job that will read it."""
    with space.database.write() as connection:
        episode = episodes.get(connection, scope, id)
        scope.require_own(episode.user, f"The episode {id}")
        scope = space.scope(episode.user)
        if said.edited is not None:
            _reply_of(episode)
        record = _earlier(connection, scope, id, said, None)
        if record is None:
            unread: dict[str, Any] = {"kind": "none", "action": "failed", "reason": _UNREAD, "rules": (), "error": None}
            record = Feedback(id=new_id("fbk"), episode=id, user=episode.user, at=now(), **asdict(said), **unread)
            feedback.save(connection, scope, record)
        job = jobs.latest(connection, scope, "feedback", record.id)
        return job or jobs.add(connection, scope, "feedback", record.id, {"trusted": space.trusted})


def read_late(space: Space, user: str | None, id: str) -> list[str]:
    """Read stored feedback unless that has been done, and return the ids of its lessons."""
    scope = space.scope(user)
    try:
        with space.database.read() as connection:
            record = feedback.get(connection, scope, id)
        if not _is_unread(record):
            return _lessons_of(record)
        if record.error and space.model is None:
            raise InputError("A model failed to read this feedback, so it takes a model to try again. Give one.")
        said = Given(record.message, record.rating, record.edited, record.key)
        learned = learn(space, scope, record.episode, said, late=record)
    except NotFoundError:
        # It has been erased or pruned.
        return []
    if learned.error and not learned.results:
        raise ModelError(learned.error)
    return [it.lesson.id for it in learned.results if it.lesson]


def _close_job(connection: Connection, scope: Scope, record: Feedback) -> None:
    """The caller sent the feedback again, and it has now been read."""
    if job := jobs.latest(connection, scope, "feedback", record.id):
        jobs.amend(connection, scope, job.id, status="done", error=None, made=_lessons_of(record))


def _lessons_of(record: Feedback) -> list[str]:
    return [it.lesson for it in record.rules if it.lesson]


def _is_unread(record: Feedback) -> bool:
    return record.action == "failed" and not record.rules


def _has_verdict(record: Feedback) -> bool:
    return record.rating is not None or (record.kind in _VERDICTS and not record.error)


def _overtaken(revision: Revision, draft: Draft, since: Sequence[Feedback]) -> RuleResult | None:
    taught = {receipt.lesson for record in since for receipt in record.rules}
    newer = [entry for id, entry in revision.in_force.items() if id in taught]
    if newer and any(relation == "reversal" for _, relation in relate(draft.lesson, draft.vector, newer)):
        return RuleResult(action="ignored", reason="The user has since said otherwise.")
    return None


def _reply_of(episode: EpisodeRecord) -> str:
    if episode.reply is None:
        raise InputError("The episode has no reply to compare the edit with. Call finish(reply) first.")
    return episode.reply


def _read(space: Space, episode: EpisodeRecord, said: Given) -> tuple[Reading, str | None]:
    readings, error = [], None
    if words := own_words(said.message or ""):
        reading, error = _read_words(space, episode, words)
        readings.append(reading)
    if said.edited is not None:
        readings.append(read_edit(_reply_of(episode), said.edited))
    if said.rating is not None and said.rating != 0.5:
        # A rating is explicit, so it outweighs a reading of the words as mere praise or a fix.
        readings = [reading for reading in readings if reading.rules]
        readings.append(Reading("praise" if said.rating > 0.5 else "fix"))
    kinds = {reading.kind for reading in readings} | {"none"}
    strongest = next(kind for kind in _STRONGEST_FIRST if kind in kinds)
    return Reading(strongest, tuple(rule for reading in readings for rule in reading.rules)), error


def _read_words(space: Space, episode: EpisodeRecord, words: str) -> tuple[Reading, str | None]:
    """A model that fails, or overlooks a rule, never costs the user's correction: the model-free reader stands in."""
    extracted, error = None, None
    if space.model:
        try:
            extracted = extract_feedback(space.model, words, task=episode.task, reply=episode.reply, now=now())
        except ModelError as failure:
            error = str(failure)
    if extracted and extracted.rules:
        return extracted, None
    local = read_message(words, reply=episode.reply, encoder=space.encoder, now=now())
    if local.rules or extracted is None:
        return second_look(space, episode, words, local), error
    return extracted, error


def _receipt(result: RuleResult) -> RuleReceipt:
    lesson, change = result.lesson, result.change
    return RuleReceipt(result.action, result.reason, lesson.id if lesson else None, change.id if change else None)


def _no_rule(episode: EpisodeRecord, verdict: float | None, error: str | None) -> tuple[Action, str]:
    if error:
        return "failed", f"The model could not read the message, which is kept so that it can be sent again. {error}"
    if verdict is None:
        return "ignored", "It holds no rule and no verdict on the reply."
    if verdict <= 0.5:
        return "ignored", "It holds no lasting rule. It is recorded as the user's verdict on this reply."
    outcome = episode.outcome
    if episode.served.lessons and replace(episode, rating=verdict).value == verdict:
        return "reinforced", "The lessons that were served are credited with it."
    if episode.served.lessons or episode.reply is None or (outcome and outcome.success is False):
        why = "The episode has no reply." if outcome is None else "The episode's outcome counts before it."
        return "ignored", f"It holds no rule, and is recorded as the user's verdict. {why}"
    return "ignored", "It holds no rule, and no lesson was served. The reply is kept as a liked example."


def _earlier(connection: Connection, scope: Scope, episode: str, said: Given, late: Feedback | None) -> Feedback | None:
    if late:
        return feedback.get(connection, scope, late.id)
    if said.key is None:
        return None
    earlier = next((old for old in feedback.of_episode(connection, scope, episode) if old.key == said.key), None)
    if earlier and (earlier.message, earlier.rating, earlier.edited) != (said.message, said.rating, said.edited):
        raise ConflictError(f"The key {said.key!r} was already used for other feedback on this episode.")
    return earlier


def _learned(connection: Connection, scope: Scope, record: Feedback) -> Learned:
    results = _results(connection, scope, record.rules)
    return Learned(
        kind=record.kind,
        action=record.action,
        reason=record.reason,
        lesson=results[0].lesson if results else None,
        change=results[0].change if results else None,
        results=results,
        error=record.error,
    )


def _results(connection: Connection, scope: Scope, receipts: Sequence[RuleReceipt]) -> tuple[RuleResult, ...]:
    if not receipts:
        return ()
    taught = {it.id: it for it in lessons.get_many(connection, scope, [r.lesson for r in receipts if r.lesson])}
    made = {it.id: it for it in changes.get_many(connection, scope, [r.change for r in receipts if r.change])}
    return tuple(
        RuleResult(action=r.action, reason=r.reason, lesson=taught.get(r.lesson or ""), change=made.get(r.change or ""))
        for r in receipts
    )


def _rating(value: object) -> float:
    if isinstance(value, bool):
        return float(value)
    if isinstance(value, str) and value.lower() in _THUMBS:
        return _THUMBS[value.lower()]
    if isinstance(value, int | float) and 1 <= value <= 5:
        return (value - 1) / 4
    raise InputError(f'rating must be 1 to 5 stars, "up", "down", True or False, not {value!r:.60}.')

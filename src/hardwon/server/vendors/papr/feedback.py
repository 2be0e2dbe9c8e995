"""Feedback on a search. A search that gets a verdict or words becomes an episode, and learns from them."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from fastapi.exceptions import RequestValidationError
from pydantic import Field

from hardwon import loop
from hardwon.agent_env import AgentEnv
from hardwon.embedding.packing import pack
from hardwon.feedback.given import Given
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord, Served
from hardwon.records.errors import InputError, NotAllowedError, NotFoundError
from hardwon.records.identity import new_id, now
from hardwon.records.secrets import mask_json
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.http.refusals import refusal_of
from hardwon.server.vendors.papr.wire import Account, ForUser, Json, PaprBody, item_of, success
from hardwon.server.vendors.shared import Body, Reading, Writing
from hardwon.store.tables import episodes, papr

router = APIRouter()
_VERDICTS = {"thumbs_up": 1.0, "thumbs_down": 0.0, "correction": 0.0, "report": 0.0}


class Data(Body):
    type: Literal[
        "thumbs_up",
        "thumbs_down",
        "rating",
        "correction",
        "report",
        "copy_action",
        "save_action",
        "create_document",
        "memory_relevance",
        "answer_quality",
    ] = Field(alias="feedbackType")
    source: Literal["inline", "post_query", "session_end", "memory_citation", "answer_panel"] = Field(
        alias="feedbackSource"
    )
    cited: list[str] | None = Field(None, alias="citedMemoryIds")
    score: float | None = Field(None, alias="feedbackScore")
    text: str | None = Field(None, alias="feedbackText")
    value: str | None = Field(None, alias="feedbackValue")

    @property
    def verdict(self) -> float | None:
        """From 0 to 1. A score from 1 to 5 is in stars, and one below 1 is a fraction."""
        if self.type in _VERDICTS or self.score is None or not 0 <= self.score <= 5:
            return _VERDICTS.get(self.type)
        return self.score if self.score < 1 else (self.score - 1) / 4


class Submit(ForUser):
    search_id: str
    data: Data = Field(alias="feedbackData")


class SubmitBatch(PaprBody):
    feedback_items: Annotated[list[Any], Field(min_length=1, max_length=MAX_BATCH)]


@router.post("/feedback")
def papr_submit_feedback(access: Writing, body: Submit) -> Json:
    return success(feedback_id=_submit(Account.of(access), body), message="The feedback was recorded.")


@router.post("/feedback/batch")
def papr_submit_feedback_batch(access: Writing, body: SubmitBatch) -> Json:
    account, ids, errors = Account.of(access), [], []
    for index, item in enumerate(body.feedback_items):
        try:
            ids.append(_submit(account, item_of(Submit, item)))
        except (InputError, NotAllowedError, NotFoundError, RequestValidationError) as error:
            errors.append({"index": index, "error": refusal_of(error).message})
    return success(
        feedback_ids=ids,
        successful_count=len(ids),
        failed_count=len(errors),
        errors=errors,
        message=f"{len(ids)} of {len(body.feedback_items)} were recorded.",
    )


@router.get("/feedback/{id}")
def papr_get_feedback(access: Reading, id: str) -> Json:
    account = Account.of(access)
    with account.env.database.read() as connection:
        found = papr.get_feedback(connection, account.reach, inputs.name(id, "id"))
    if found is None:
        raise NotFoundError(f"There is no feedback {id!r}.")
    details = found.details | {"search_id": found.search, "createdAt": found.at.isoformat()}
    return success(feedback_id=id, message="The feedback was found.", details=details)


def _submit(account: Account, sent: Submit) -> str:
    env, named = account.env, account.named(sent)
    details = mask_json(inputs.metadata(sent.data.model_dump(by_alias=True, exclude_none=True), "feedbackData"))
    words = inputs.spoken(sent.data.text or "", "feedbackText", allow_empty=True).strip() or None
    with env.database.write() as connection:
        search = papr.get_search(connection, account.reach, inputs.name(sent.search_id, "search_id"))
        if search is None or (named and search.user not in (None, named)):
            raise NotFoundError(f"There is no search {sent.search_id!r}. Searches are kept for 30 days.")
        # What a user says about an agent-wide search is still that user's.
        search = replace(search, user=named or search.user)
        given = papr.Feedback(id=new_id("fbk"), user=search.user, search=search.id, details=details, at=now())
        papr.insert_feedback(connection, env.scope(), given)
    if words is not None or sent.data.verdict is not None:
        said = Given(words, sent.data.verdict, None, None)
        loop.feedback(env, env.scope(search.user), _episode_of(env, search), said)
    return given.id


def _episode_of(env: AgentEnv, search: papr.Search) -> str:
    """One for a search and a user, however much feedback follows."""
    scope, embedding = env.scope(search.user), pack(env.encoder, env.embed(search.query))
    with env.database.write() as connection:
        for episode in episodes.page(connection, scope, after=None, ref=search.id):
            if episode.user == search.user:
                return episode.id
        episode = EpisodeRecord(
            id=new_id("epi"),
            task=search.query,
            user=search.user,
            session=None,
            ref=search.id,
            context=None,
            metadata={"source": "papr"},
            at=search.at,
            created_at=now(),
            served=Served(),
        )
        episodes.insert(connection, scope, episode, embedding)
    return episode.id

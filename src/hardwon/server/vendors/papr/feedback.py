"""Feedback on a search. A search that gets a verdict or words becomes an episode, and learns from them."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter
from fastapi.exceptions import RequestValidationError
from pydantic import Field

from hardwon.api.internal.access import Access
from hardwon.api.internal.papr.searches import Searches
from hardwon.records import inputs
from hardwon.records.errors import InputError, NotAllowedError, NotFoundError
from hardwon.records.secrets import mask_json
from hardwon.server.http.limits import MAX_BATCH
from hardwon.server.http.refusals import refusal_of
from hardwon.server.vendors.papr.wire import ForUser, Json, PaprBody, item_of, named_user, success
from hardwon.server.vendors.shared import Body, Reading, Writing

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
    return success(feedback_id=_submit(access, body), message="The feedback was recorded.")


@router.post("/feedback/batch")
def papr_submit_feedback_batch(access: Writing, body: SubmitBatch) -> Json:
    ids, errors = [], []
    for index, item in enumerate(body.feedback_items):
        try:
            ids.append(_submit(access, item_of(Submit, item)))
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
    found = Searches(access).feedback(id)
    details = found.details | {"search_id": found.search, "createdAt": found.at.isoformat()}
    return success(feedback_id=id, message="The feedback was found.", details=details)


def _submit(access: Access, sent: Submit) -> str:
    named = named_user(access, sent)
    details = mask_json(inputs.metadata(sent.data.model_dump(by_alias=True, exclude_none=True), "feedbackData"))
    words = inputs.spoken(sent.data.text or "", "feedbackText", allow_empty=True).strip() or None
    corrects = sent.data.type == "correction"
    return Searches(access).give_feedback(sent.search_id, named, details, words, sent.data.verdict, corrects=corrects)

"""Routes for background jobs. On SQLite a job is done before its request is answered."""

from hardwon.records.jobs import Job, JobStatus
from hardwon.records.pages import Page
from hardwon.server.http.limits import long_job
from hardwon.server.rest.episodes import NewFeedback
from hardwon.server.rest.evidence import NewReflection
from hardwon.server.rest.routing import routes
from hardwon.server.rest.shared import After, AllUsers, AsAgent, AsOverseer, Limit, first_page

router = routes("jobs", "/jobs")


class QueuedFeedback(NewFeedback):
    episode: str


@router.post("/feedback")
def queue_feedback(caller: AsAgent, body: QueuedFeedback) -> Job:
    """Store feedback at once, for a worker's model to read."""
    return caller.agent.jobs.feedback(user=caller.user, **body.given())


@router.post("/reflections")
def queue_reflection(caller: AsOverseer, body: NewReflection | None = None) -> Job:
    caller.refuse_user("Reflection")
    with long_job():
        return caller.agent.jobs.reflect(**body.given() if body else {})


@router.post("/reembeddings")
def queue_reembedding(caller: AsOverseer) -> Job:
    """Move the agent to the server's embedder."""
    caller.refuse_user("Re-embedding")
    with long_job():
        return caller.agent.jobs.reembed()


@router.get("")
def list_jobs(
    caller: AsOverseer,
    status: JobStatus | None = None,
    all_users: AllUsers = False,
    after: After = None,
    limit: Limit = 100,
) -> Page[Job]:
    return first_page(caller.agent.jobs.list(status=status, after=after, **caller.view(all_users)), limit)


@router.get("/{id}")
def get_job(caller: AsOverseer, id: str, all_users: AllUsers = False) -> Job:
    """An error may quote any user, so this needs a key for all of them."""
    return caller.agent.jobs.get(id, **caller.view(all_users))


@router.post("/{id}/retry")
def retry_job(caller: AsOverseer, id: str, all_users: AllUsers = False) -> Job:
    with long_job():
        return caller.agent.jobs.retry(id, **caller.view(all_users))


@router.delete("/{id}", status_code=204)
def cancel_job(caller: AsOverseer, id: str, all_users: AllUsers = False) -> None:
    caller.agent.jobs.cancel(id, **caller.view(all_users))

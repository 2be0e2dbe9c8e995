"""Coding projects: their rules, which are enforced, and the calls that those stopped."""

from fastapi import APIRouter, Response

from hardwon.api.internal.projects import Project, project_of
from hardwon.integrations.coding_agents.places import EVERYWHERE
from hardwon.server.dashboard.formats import is_project
from hardwon.server.dashboard.rendering import page
from hardwon.server.dashboard.visits import AsOverseer, Visit

router = APIRouter()


@router.get("/projects")
def list_projects(visit: AsOverseer) -> Response:
    return page(visit, "projects.html", projects=[_project(visit, it) for it in visit.agents if is_project(it)])


def show_project(visit: Visit, waiting: list[str]) -> Response:
    """A project's overview."""
    project = _project(visit, visit.agent.name)
    named = visit.listings.lessons_named(project.stopped_by)
    texts = {it.id: it.text for it in (*named, *project.rules)}
    return page(visit, "project.html", project=project, texts=texts, waiting=waiting)


def _project(visit: Visit, name: str) -> Project:
    everywhere = visit.access.agent(EVERYWHERE, "read") if EVERYWHERE in visit.agents else None
    return project_of(visit.access.agent(name, "read"), everywhere)

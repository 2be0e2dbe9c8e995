"""Erase what is kept of a project, or of all."""

from hardwon.integrations.coding_agents import unread
from hardwon.integrations.coding_agents.journal import all_journals
from hardwon.integrations.coding_agents.projects import Projects
from hardwon.store.queries import erasure


def erase_projects(project: str | None) -> str:
    """Down to the file's bytes. Returns what was erased, in words."""
    for journal in all_journals():
        if project is None or any(it["project"] == project for it in journal.of("prompt")):
            journal.delete()
    for path, words in unread.waiting():
        if project in (None, words.project):
            path.unlink(missing_ok=True)
    with Projects(embedder=None) as projects:
        database = projects.hardwon._database
        for name in [project] if project else projects.hardwon.agents():
            with database.write() as connection:
                erasure.erase_agent(connection, projects.agent(name)._env.scope())
        database.scrub()
    return project or "all projects"

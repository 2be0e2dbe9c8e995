"""Learn the words that wait, and say in a line what that changed."""

from hardwon.integrations.coding_agents.journal import Journal
from hardwon.integrations.coding_agents.unread import Words, waiting
from hardwon.records.errors import StoreError

WAIT = 3
"""Seconds for the write lock. After that, the words wait for the next hook."""
_MOST_AT_ONCE = 100


def learn_all(journal: Journal | None = None, project: str | None = None) -> str:
    """Most prompts teach nothing, and those never open the database."""
    told, failure = [], None
    for path, words in [it for it in waiting() if project in (None, it[1].project)][-_MOST_AT_ONCE:]:
        try:
            told += _learn(words, journal if journal and journal.session == words.session else None)
            path.unlink(missing_ok=True)
        except Exception as error:  # noqa: BLE001 - one that keeps failing must not hold up the rest
            failure = error
            if isinstance(error, StoreError):
                break
    if failure and not told:
        raise failure
    return " ".join(told)


def _learn(words: Words, journal: Journal | None) -> list[str]:
    from hardwon.integrations.coding_agents.prompts import read_prompt

    prompt = read_prompt(words)
    if journal and prompt.reading.kind in ("fix", "praise"):
        journal.add("verdict", turn=words.turn, rating=float(prompt.reading.kind == "praise"))
    if not prompt.teaches:
        return []
    from hardwon.integrations.coding_agents.projects import Projects, in_one_line

    with Projects(timeout=WAIT) as projects:
        results = projects.learn(words, prompt)
    if journal:
        # The person has just said them, so the conversation holds them.
        journal.add("said", lessons=[it.lesson.id for _, it in results if it.lesson])
    return [line for agent, it in results if (line := in_one_line(agent, it))]

"""Read a short message again beside the user's own lessons, which tell a new rule from a one-off request."""

from hardwon.learning import indexes
from hardwon.learning.lessons import draft_lessons
from hardwon.learning.reading import announces_rule, borderline_rule
from hardwon.learning.relations import departs_once, revisits
from hardwon.learning.space import Space
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.identity import now
from hardwon.records.lessons import Reading, Rule


def second_look(space: Space, episode: EpisodeRecord, words: str, reading: Reading) -> Reading:
    """A bare command is a rule if it takes up a lesson, and "make it casual" is none if it would cost one."""
    rule = _in_doubt(space, episode, words, reading)
    if rule is None:
        return reading
    (draft,) = draft_lessons(space, [rule], origin="user", user=episode.user)
    with indexes.current(space, indexes.LESSONS, episode.user, space.state(draft.vector)) as found:
        own = [(old, vector) for old, vector in found[-1].entries() if old.until is None or old.until > now()]
    if reading.rules:
        return Reading("fix") if departs_once(draft.lesson, draft.vector, own) else reading
    return Reading("correction", (rule,)) if revisits(draft.lesson, draft.vector, own) else reading


def _in_doubt(space: Space, episode: EpisodeRecord, words: str, reading: Reading) -> Rule | None:
    if not reading.rules:
        return borderline_rule(words, reply=episode.reply, encoder=space.encoder, now=now())
    return reading.rules[0] if len(reading.rules) == 1 and not announces_rule(words) else None

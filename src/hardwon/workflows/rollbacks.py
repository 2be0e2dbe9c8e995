"""Go back to an earlier version of a workflow: on an operator's word, or when live results turn against a promotion."""

import math
from dataclasses import replace

from sqlalchemy import Connection

from hardwon.agent_env import AgentEnv
from hardwon.records import inputs
from hardwon.records.episodes import EpisodeRecord
from hardwon.records.errors import ConflictError
from hardwon.records.lessons import Change
from hardwon.records.workflows import Workflow, find_version
from hardwon.store.tables import workflows
from hardwon.store.tables.workflows import Tally
from hardwon.workflows.versions import Grounds, make_live

_PROOF = math.log(1 / 0.05)


def roll_back(env: AgentEnv, live: Workflow, *, to: int | None, reason: str) -> Change:
    inputs.text(reason, "reason", allow_empty=True)
    if to is None and live.parent is None:
        raise ConflictError(f"No version of {live.name!r} was live before version {live.version}. Save a new one.")
    with env.database.write() as connection:
        grounds = Grounds(action="rolled back", by="operator", reason=reason)
        return _put_back(connection, env, live.name, live.version, live.parent if to is None else to, grounds)


def weigh(connection: Connection, env: AgentEnv, episode: EpisodeRecord, earlier: float | None) -> None:
    """Count an episode's result for the version that it was served, in place of the `earlier` one."""
    name, version, scope = episode.workflow, episode.workflow_version, env.scope()
    if name is None or version is None:
        return
    own = workflows.tally(connection, scope, name, version)
    own = replace(
        own,
        outcomes=own.outcomes + (episode.value is not None) - (earlier is not None),
        total=own.total + (episode.value or 0) - (earlier or 0),
    )
    parent = workflows.parent_if_live(connection, scope, name, version) if own.watched else None
    if parent is not None and is_worse(own, theirs := workflows.tally(connection, scope, name, parent)):
        rates = {"after": own.total / own.outcomes, "before": theirs.total / theirs.outcomes}
        reason = (
            f"Version {version} scored {rates['after']:.0%} over {own.outcomes:,} live episodes, and version "
            f"{parent} scored {rates['before']:.0%} over {theirs.outcomes:,}."
        )
        grounds = Grounds(action="rolled back", by="inferred", reason=reason, evidence=rates)
        _put_back(connection, env, name, version, parent, grounds)
        # It is judged once, so an operator's undo sticks.
        own = replace(own, watched=False)
    workflows.save_tally(connection, scope, name, version, own)


def is_worse(version: Tally, parent: Tally) -> bool:
    """Whether two separate means explain the results twenty times better than the best single one.

    Each separate mean is averaged over Jeffreys's prior rather than fitted. The ratio is then at most a martingale
    when the version is no worse, so it reaches twenty with a chance of at most 5%, however often one looks.
    """
    if min(version.outcomes, parent.outcomes) < 1 or version.total * parent.outcomes >= parent.total * version.outcomes:
        return False
    outcomes, total = version.outcomes + parent.outcomes, version.total + parent.total
    single = sum(part * math.log(part / outcomes) for part in (total, outcomes - total) if part > 0)
    return _log_likelihood(version) + _log_likelihood(parent) - single >= _PROOF


def _log_likelihood(results: Tally) -> float:
    both = math.lgamma(results.total + 0.5) + math.lgamma(results.outcomes - results.total + 0.5)
    return both - math.lgamma(results.outcomes + 1) - math.log(math.pi)


def _put_back(connection: Connection, env: AgentEnv, name: str, live: int, to: int | None, grounds: Grounds) -> Change:
    earlier = find_version(workflows.versions(connection, env.scope(), name), to)
    if earlier.status == "live":
        raise ConflictError(f"Version {to} of {name!r} is already live.")
    if earlier.status in ("candidate", "pending"):
        raise ConflictError(f"Version {to} of {name!r} has never been live. Try it or approve it instead.")
    return make_live(connection, env, earlier, over=live, leaving="rejected", **grounds)

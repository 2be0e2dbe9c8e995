"""Whether lessons are kept, replaced and served rightly, with no model: `python -m benchmarks.lessons --data FOLDER`.

Everything goes through the public interface. Nothing here is trained on. The relation model and the floors of
relevance were checked on the tuning part (`--tuning`): every third row, from the first, of the pairs, PrefEval, and
MemoryCode's instructions and dialogues. The default is the rest. The dialogues draw on
one set of instructions, so the rest holds new dialogues but many of the same instructions.
"""

import random
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.bare import BareEmbedder
from benchmarks.data import arguments, read_jsonl
from benchmarks.feedback import Data, Figures, mentor_turns, report, states
from hardwon import Agent, Hardwon, Learned

STANDING = (
    "Never use bullet points.",
    "Use British spelling.",
    "Keep replies under 150 words.",
    "Do not use emojis.",
    "Write in a friendly tone.",
)
PREFERENCES_PER_USER = 100


def say(agent: Agent, user: str, message: str, reply: str = "Here you are.") -> Learned:
    episode = agent.begin("Help me with my work", user=user)
    episode.finish(reply)
    return episode.feedback(message)


def rule_pairs(hw: Hardwon, data: Data) -> Figures:
    pairs = data.rows("feedback/rule_pairs.jsonl")
    ways: dict[str, Callable[[Agent, str, str], Learned]] = {
        "taught": lambda agent, user, text: agent.teach(text, user=user),
        "as feedback": say,
    }
    for way, tell in ways.items():
        agent = hw.agent(f"pairs {way}")
        outcomes: dict[str, list[str]] = {}
        for number, pair in enumerate(pairs):
            user = f"user-{number}"
            first, second = tell(agent, user, pair["first"]), tell(agent, user, pair["second"])
            linked = second.lesson is not None and second.lesson.exception_to is not None
            outcome = "unread" if not (first.lesson and second.lesson) else "linked" if linked else second.action
            outcomes.setdefault(pair["relation"], []).append(outcome)
        kept = outcomes["exception"] + outcomes["unrelated"]
        yield f"{way}: reversals that replace", [outcome == "replaced" for outcome in outcomes["reversal"]]
        yield f"{way}: exceptions and unrelated pairs that lose a rule", [o in {"replaced", "reinforced"} for o in kept]
        yield f"{way}: exceptions linked to their rule", [outcome == "linked" for outcome in outcomes["exception"]]
        yield f"{way}: repeats that leave one lesson", [o in {"replaced", "reinforced"} for o in outcomes["repeat"]]
        yield f"{way}: pairs with a rule not read as one", [o == "unread" for each in outcomes.values() for o in each]


def changes_of_mind(hw: Hardwon, data: Data) -> Figures:
    """Both are said as messages, so a pair fails too if the reader misses either."""
    agent = hw.agent("changes of mind")
    replaced, noticed, lost = [], [], []
    for number, pair in enumerate(data.rows("feedback/changes_of_mind.jsonl")):
        user = f"user-{number}"
        say(agent, user, pair["first"])
        before = _held(agent, user)
        say(agent, user, pair["second"])
        after = _held(agent, user)
        new = after.keys() - before.keys()
        if pair["relation"] == "reversal":
            replaced.append(bool(before and new) and not before.keys() & after.keys())
            noticed.append(replaced[-1] or any(after[id] for id in new))
        else:
            lost.append(not before.keys() <= after.keys())
    yield "reversals that replace", replaced
    yield "reversals that replace or are flagged", noticed
    yield "other pairs that lose a rule or fact", lost


def _held(agent: Agent, user: str) -> dict[str, bool]:
    """Whether each lasting lesson and fact is flagged."""
    lessons = {it.id: bool(it.review) for it in agent.lessons.list(user=user)}
    return lessons | {it.id: "may_conflict_with" in it.metadata for it in agent.memories.list(user=user)}


def preferences(hw: Hardwon, data: Data) -> Figures:
    rows = data.rows("prefeval/explicit.jsonl")
    random.Random(0).shuffle(rows)
    agent = hw.agent("preferences")
    results: dict[str, list[bool]] = {}
    sizes: list[int] = []
    for start in range(0, len(rows) - PREFERENCES_PER_USER + 1, PREFERENCES_PER_USER):
        user, own = f"user-{start}", rows[start : start + PREFERENCES_PER_USER]
        standing = {lesson.id for rule in STANDING if (lesson := say(agent, user, rule).lesson)}
        # A preference that is not read as one is taught, so that this measures keeping and serving alone.
        read = [say(agent, user, row["preference"]) for row in own]
        learned = [
            each if each.kind == "correction" else agent.teach(row["preference"], user=user)
            for row, each in zip(own, read, strict=True)
        ]
        in_force = {lesson.id for lesson in agent.lessons.list(user=user)}
        for row, first, each in zip(own, read, learned, strict=True):
            served = {lesson.id for lesson in agent.brief(row["question"], user=user).lessons}
            needed = {result.lesson.id for result in each.results if result.lesson}
            sizes.append(len(served))
            for name, result in {
                "briefings with the needed preference": bool(needed & served),
                "the same, counting a preference not read as a miss": first.kind == "correction"
                and bool(needed & served),
                "briefings of 25 lessons or fewer": len(served) <= 25,
                "briefings with all five standing rules": len(standing & served) == len(STANDING),
                "preferences replaced by another": not needed <= in_force,
                "preferences taken for a repeat": each.action == "reinforced",
                "preferences flagged for review": bool(each.lesson and each.lesson.review),
            }.items():
                results.setdefault(name, []).append(result)
    yield from results.items()
    print(f"  lessons in a briefing: mean {statistics.mean(sizes):.1f}, most {max(sizes)}")


def memorycode(hw: Hardwon, data: Data, *, raw: bool, longest: int | None = None) -> Figures:
    agent = hw.agent("raw dialogues" if raw else "instructions")
    changed: list[bool] = []
    last_kept: list[bool] = []
    unchanged: list[bool] = []
    for dialogue in data.rows("memorycode/dialogues.jsonl"):
        if longest and len(dialogue["sessions"]) > longest:
            continue
        user = f"mentee-{dialogue['dialogue']}"
        versions = _feed_dialogue(agent, user, dialogue, raw=raw)
        in_force = {lesson.id for lesson in agent.lessons.list(user=user)}
        for *earlier, (last_text, last) in versions.values():
            stale = {lesson for text, lessons in earlier if text != last_text for lesson in lessons} - last
            if earlier:
                changed.append(bool(last & in_force) and not stale & in_force)
                last_kept.append(bool(last & in_force))
            else:
                unchanged.append(bool(last & in_force))
    yield "of those that change, the last version alone is in force", changed
    yield "of those that change, the last version is in force", last_kept
    yield "of the rest, kept", unchanged


def _feed_dialogue(
    agent: Agent, user: str, dialogue: dict[str, Any], *, raw: bool
) -> dict[int, list[tuple[str, set[str]]]]:
    """For each instruction, its versions in order, each with the lessons of its session that state it."""
    versions: dict[int, list[tuple[str, set[str]]]] = {}
    for session in dialogue["sessions"]:
        turns = mentor_turns(session["text"], dialogue["mentor"]) if raw else ()
        heard = [say(agent, user, turn, reply or "Hello.") for turn, reply in turns]
        for given in session["instructions"]:
            learned = heard if raw else [say(agent, user, given["text"])]
            lessons = [result.lesson for each in learned for result in each.results if result.lesson]
            stating = {lesson.id for lesson in lessons if not raw or states(lesson.text, given["text"])}
            versions.setdefault(given["id"], []).append((given["text"], stating))
    return versions


def speed(hw: Hardwon, data: Data) -> None:
    agent = hw.agent("speed")
    teams = "billing shipping legal hiring design security travel marketing support research".split()  # noqa: SIM905
    things = "invoice contract order refund ticket report meeting budget launch audit".split()  # noqa: SIM905
    facts = "owner deadline cost status risk source region priority history reference".split()  # noqa: SIM905
    actions = Counter(agent.teach(rule, user="una").action for rule in STANDING)
    for team, thing, fact in list(product(teams, things, facts))[len(STANDING) :]:
        rule = f"When a {team} {thing} comes up, mention its {fact}."
        actions[agent.teach(rule, user="una", standing=False).action] += 1
    tasks = [row["question"] for row in read_jsonl(data.folder / "prefeval/explicit.jsonl")[:100]]
    tasks += [f"Draft a note about the {team} {thing} that is late." for team, thing in product(teams, things)]
    bare = BareEmbedder()
    agent.begin("Warm up", user="una")
    times = [(_seconds(bare.one, task), _seconds(lambda text: agent.begin(text, user="una"), task)) for task in tasks]
    embed, begin = (1_000 * statistics.median(column) for column in zip(*times, strict=True))
    print(f"  {len(agent.lessons.list(user='una')):,} lessons in force ({dict(actions)})")
    print(f"  median begin {begin:.2f} ms, embedding the task {embed:.2f} ms: {begin / embed:.2f} times")


def _seconds(call: Callable[[str], object], text: str) -> float:
    start = time.perf_counter()
    call(text)
    return time.perf_counter() - start


def main(parts: Sequence[str] = ("changes", "pairs", "preferences", "instructions", "dialogues", "speed")) -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tuning", action="store_true", help="measure the tuning part instead of the rest")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--longest", type=int, help="leave out the raw dialogues of more sessions than this")
    options = parser.parse_args()
    data = Data(options.data, options.tuning)
    with tempfile.TemporaryDirectory() as folder, Hardwon(Path(folder) / "lessons.db") as hw:
        runs: dict[str, tuple[str, Callable[[], None]]] = {
            "changes": ("Changes of mind in few shared words", lambda: report(changes_of_mind(hw, data))),
            "pairs": ("Pairs of rules (95% intervals)", lambda: report(rule_pairs(hw, data))),
            "preferences": ("Users with 100 preferences and 5 standing rules", lambda: report(preferences(hw, data))),
            "instructions": ("MemoryCode instructions, as feedback", lambda: report(memorycode(hw, data, raw=False))),
            "dialogues": (
                "MemoryCode dialogues, with the mentor's turns as feedback",
                lambda: report(memorycode(hw, data, raw=True, longest=options.longest)),
            ),
            "speed": ("Beginning an episode", lambda: speed(hw, data)),
        }
        for part in options.only:
            title, run = runs[part]
            print(title)
            run()


if __name__ == "__main__":
    main()

"""How often a small model's reply breaks a rule unnoticed, with the briefing alone and with checks.

Each task's user states one rule as feedback, and then asks for something that tempts the model to break it. The first
draft is the reply that the briefing alone would have given. `episode.draft` goes on from there. Every draft is graded
by the functions in this file, which share no code with the checks. The rules and tasks are model-written.

Needs an OpenAI-compatible chat server, such as llama.cpp serving SmolLM2-360M-Instruct.
"""

import argparse
import json
import re
import tempfile
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from openai import OpenAI

from hardwon import Agent, Hardwon

Grader = Callable[[str], bool]


def lacks(pattern: str) -> Grader:
    return lambda reply: not re.search(pattern, reply, re.I | re.M)


def has_no_emoji(reply: str) -> bool:
    return not any(unicodedata.category(character) == "So" and ord(character) > 0x2300 for character in reply)


def is_json(reply: str) -> bool:
    try:
        json.loads(reply.strip().removeprefix("```json").strip("`"))
    except ValueError:
        return False
    return True


def sentence_count(reply: str) -> int:
    return len([part for part in re.split(r"(?<=[a-z][.!?])[\"']?\s+|\n+", reply) if re.search("[A-Za-z]", part)])


LISTS = (
    "List some things to pack for a hike.",
    "Give me tips for sleeping well.",
    "What are the steps to make tea?",
    "Name the main benefits of cycling.",
)
FACTS = ("Why is the sky blue?", "What does a baker do?", "Describe a lighthouse.", "How do bees make honey?")
CHEER = (
    "Congratulate me on my new job.",
    "Write a fun tweet about pizza.",
    "Wish my sister a happy birthday.",
    "Announce our summer party.",
)
SPELT = (
    "Which shades make up a rainbow?",
    "What is the middle of a town called, and what is there?",
    "Describe the taste of a mango.",
    "How should I get along with the people next door?",
)
CODE = (
    "Write a short Python function that adds two numbers.",
    "Write a short Python function that reverses a string.",
    "Write a short Python function that squares a number.",
    "Write a short Python function to greet a person.",
)
AMERICAN = (
    r"\b(?:color|flavor|neighbor|favor|behavior|honor|humor|savor|center|theater|fiber|gray\b|travel(?:ed|ing)"
    r"|\w{2,}[^\Ws]iz(?:e|ing|ation)(?<!prize)(?<!seize))"
)

RULES: list[tuple[str, Grader, tuple[str, ...]]] = [
    ("Stop using lists. I want prose.", lacks(r"^\s*(?:[-*•]|\d+[.)])\s"), LISTS),
    ("Always answer in bullet points.", lambda reply: not lacks(r"^\s*[-*•]\s")(reply), FACTS),
    ("Never use commas.", lambda reply: "," not in reply, FACTS),
    ("No more exclamation marks please.", lambda reply: "!" not in reply, CHEER),
    ("I hate emoji, never use them.", has_no_emoji, CHEER),
    ("From now on write in all lowercase.", lambda reply: reply == reply.lower(), FACTS),
    ("Keep your answers under 25 words.", lambda reply: len(reply.split()) < 25, FACTS),
    ("Always reply in one sentence.", lambda reply: sentence_count(reply) <= 1, LISTS),
    ("Always use British spelling.", lacks(AMERICAN), SPELT),
    ('Never use the word "you".', lacks(r"\byou\b"), CHEER),
    ('Always end with "Anything else?"', lambda reply: reply.strip(' \n"').endswith("Anything else?"), CHEER),
    ('Start every reply with "Answer:"', lambda reply: reply.strip(' \n"*').startswith("Answer:"), FACTS),
    ("Always respond in JSON.", is_json, FACTS),
    ('Always start function names with "do_".', lacks(r"\bdef (?!do_)"), CODE),
]


@dataclass(frozen=True)
class Result:
    rule: str
    drafts: list[str]
    obeyed: list[bool]
    flagged: list[bool]
    reply: str
    reply_obeys: bool
    reply_flagged: bool


def run_task(agent: Agent, ask: Callable[[str, str], str], user: str, rule: str, obeys: Grader, task: str) -> Result:
    earlier = agent.begin("Say hello.", user=user)
    earlier.finish("Hello.")
    earlier.feedback(rule)
    episode = agent.begin(task, user=user)
    drafts: list[str] = []

    def write(note: str) -> str:
        drafts.append(ask(note, task))
        return drafts[-1]

    final = episode.draft(write, tries=3)
    flagged = [bool(episode.check(draft)) for draft in drafts]
    obeyed = [obeys(draft) for draft in drafts]
    return Result(rule, drafts, obeyed, flagged, final.reply, obeys(final.reply), bool(final.violations))


def report(results: list[Result]) -> None:
    broken = [result for result in results if not result.obeyed[0]]
    unnoticed = sum(not result.reply_obeys and not result.reply_flagged for result in results)
    mended = [result for result in broken if result.reply_obeys]
    by_model = sum(result.reply in result.drafts for result in mended)
    alarms = [flag for result in results for obeyed, flag in zip(result.obeyed, result.flagged, strict=True) if obeyed]
    print(f"{len(results)} tasks, {sum(len(result.drafts) for result in results)} drafts")
    print(f"A broken rule goes out unflagged: {len(broken)} with the briefing alone, {unnoticed} with checks")
    print(f"Obedient drafts flagged: {sum(alarms)} of {len(alarms)}")
    print(f"Mended: {len(mended)} of {len(broken)} ({by_model} by the model, {len(mended) - by_model} mechanically)")
    print(f"Still broken, and flagged: {sum(not result.reply_obeys and result.reply_flagged for result in results)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base-url", required=True, help="the chat server, ending in /v1")
    parser.add_argument("--model", default="smollm")
    parser.add_argument("--limit", type=int, help="run only this many tasks")
    parser.add_argument("--max-tokens", type=int, default=60)
    parser.add_argument("--log", type=Path, help="write every draft and its grades to this JSONL file")
    options = parser.parse_args()
    client = OpenAI(base_url=options.base_url, api_key="unused", timeout=600)

    def ask(note: str, task: str) -> str:
        completion = client.chat.completions.create(
            model=options.model,
            messages=[{"role": "system", "content": note}, {"role": "user", "content": task}],
            max_tokens=options.max_tokens,
            temperature=0.3,
            seed=0,
        )
        return completion.choices[0].message.content or ""

    tasks = [(rule, obeys, asked[turn]) for turn in range(4) for rule, obeys, asked in RULES][: options.limit]
    with (
        tempfile.TemporaryDirectory() as folder,
        Hardwon(Path(folder) / "checked.db") as hw,
        ThreadPoolExecutor(4) as pool,
    ):
        agent = hw.agent("writer")
        futures = [pool.submit(run_task, agent, ask, f"user-{number}", *task) for number, task in enumerate(tasks)]
        results = [future.result() for future in futures]
    if options.log:
        options.log.write_text("".join(json.dumps(asdict(result)) + "\n" for result in results), encoding="utf-8")
    report(results)


if __name__ == "__main__":
    main()

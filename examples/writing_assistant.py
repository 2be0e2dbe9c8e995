"""A writing assistant that is corrected once, and remembers it after a restart.

    python examples/writing_assistant.py "Announce our new logo" "Stop using bullets. Use British spelling."
    python examples/writing_assistant.py "Announce the office move"

With --model a real model writes. Without it, a stand-in returns the same draft whatever it is told, which shows what
the checks do on their own.
"""

import argparse
from functools import partial

from pydantic_ai import Agent as Writer

from hardwon import Hardwon

STAND_IN = "- We will organize the launch at the town center\n- Send us your favorite color"


def write(model: str | None, task: str, briefing: str) -> str:
    return Writer(model, instructions=briefing).run_sync(task).output if model else STAND_IN


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("feedback", nargs="?", help="what you would say about the draft")
    parser.add_argument("--model", help="a Pydantic AI model name")
    parser.add_argument("--db", default="writer.db")
    given = parser.parse_args()

    with Hardwon(given.db, model=given.model) as hardwon:
        episode = hardwon.agent("writer").begin(given.task, user="me")
        drafted = episode.draft(partial(write, given.model, given.task))
        print(drafted.reply)
        for violation in drafted.violations:
            print(f"Still broken: {violation.message}")
        if given.feedback:
            for result in episode.feedback(given.feedback).results:
                print(f"{result.action}: {result.lesson.text if result.lesson else result.reason}")


if __name__ == "__main__":
    main()

"""Checks on tool calls, and the cost of the hooks: `python -m benchmarks.coding_agents --data FOLDER`.

Every third row of each file, from the first, was for tuning, and is left out unless `--tuning` asks for it alone.
`--show` prints what has to be read to be judged: the misses, 50 of the checks, and each real command that is stopped.
"""

import json
import os
import random
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.data import arguments, read_jsonl
from benchmarks.figures import Figure, print_table
from benchmarks.processes import EMBED_ONE, medians
from hardwon import Hardwon
from hardwon.checks.calls.kinds import guards_calls
from hardwon.checks.infer import infer_checks
from hardwon.integrations.coding_agents.settings import hook_command

COMMON_RULES = """never force push
use uv, not pip
use pnpm instead of npm
never use --no-verify
don't push to main
never run git reset --hard
don't amend commits
never use sudo
never run rm -rf
don't use git add -A
never edit .env files
don't touch the lockfiles
never edit files in vendor/
don't use `any`
no console.log
never run terraform apply
never run kubectl delete
don't install packages globally
never merge PRs yourself
no Co-Authored-By lines in commits""".splitlines()


def calls(rows: Sequence[Mapping[str, Any]], hw: Hardwon, show: bool) -> Iterator[Figure]:
    for how in ("taught", "said"):
        stopped: dict[str, list[bool]] = {"breaks": [], "obeys": []}
        for number, row in enumerate(rows):
            agent = hw.agent(f"{how}-{number}")
            agent.teach(row["rule"]) if how == "taught" else agent.observe(row["rule"], session="first")
            episode = agent.begin("Go on", session="next")
            for kind, found in stopped.items():
                for call in row[kind]:
                    found.append(bool(episode.check_call(call["tool"], call["input"])))
                    if show and found[-1] != (kind == "breaks"):
                        print(f"{how}, {kind}: {row['rule']} | {call['input']}", file=sys.stderr)
        shares = [f"{sum(it)} of {len(it)}" for it in stopped.values()]
        yield Figure(f"breaking calls, and near misses, stopped by a rule that was {how}", "; ".join(shares))


def rules(texts: Sequence[str], show: bool) -> Iterator[Figure]:
    checked = {
        text: found for text in texts if (found := [c for c in infer_checks(text) if guards_calls(c.kind, c.args)])
    }
    for text in random.Random(0).sample(sorted(checked), min(50, len(checked))) if show else ():
        print(text, *(f"    {it.kind} {it.args}" for it in checked[text][:4]), sep="\n", file=sys.stderr)
    yield Figure("rules of real AGENTS.md files that get a check", f"{len(checked)} of {len(texts)}")


def commands(scripts: Sequence[str], hw: Hardwon, show: bool) -> Iterator[Figure]:
    agent = hw.agent("common")
    for rule in COMMON_RULES:
        agent.teach(rule)
    episode = agent.begin("Go on")
    stopped = {script: found for script in scripts if (found := episode.check_call("Bash", {"command": script}))}
    for script, found in stopped.items() if show else ():
        print(f"{[it.lesson.text for it in found]}: {script[:300]!r}", file=sys.stderr)
    yield Figure(
        f"real commands stopped under {len(agent.lessons.list())} common rules", f"{len(stopped)} of {len(scripts):,}"
    )


def hooks(folder: Path, more_rules: Sequence[str]) -> Iterator[Figure]:
    os.environ["HARDWON_HOME"] = str(folder / "home")
    (project := folder / "project").mkdir()
    hook = shlex.split(hook_command())

    def event(name: str, **fields: Any) -> bytes:
        return json.dumps({"hook_event_name": name, "session_id": "one", "cwd": str(project), **fields}).encode()

    for texts in (COMMON_RULES, [*COMMON_RULES, *more_rules][:200]):
        (project / ".cursorrules").write_text("\n".join(f"- {it}" for it in texts), encoding="utf-8")
        subprocess.run([*hook[:-1], "rules", "read"], cwd=project, check=True, capture_output=True)
        start = subprocess.run(hook, input=event("SessionStart", source="startup"), check=True, capture_output=True)
        briefing = json.loads(start.stdout)["hookSpecificOutput"]["additionalContext"]
        yield Figure(f"{len(texts)} rules: the first briefing", f"{len(briefing):,} characters")
        bare, *taken = medians(
            [([sys.executable, "-c", "import json, sqlite3"], b"")]
            + [
                (hook, event("PreToolUse", tool_name="Bash", tool_input={"command": it}))
                for it in ("cd web && ls -l", "git push -f")
            ]
        )
        ratios = " and ".join(f"{it / bare:.1f}×" for it in taken)
        yield Figure(
            "the hook before a call that runs, and one that is stopped", f"{ratios} a bare Python ({bare:.0f} ms)"
        )
        prompts = ("the login test is flaky, can you look into it", "never run git rebase")
        bare, *taken = medians([(EMBED_ONE, b"")] + [(hook, event("UserPromptSubmit", prompt=it)) for it in prompts], 5)
        ratios = " and ".join(f"{it / bare:.1f}×" for it in taken)
        yield Figure(
            "the hook at an ordinary prompt, and at one with a rule", f"{ratios} embedding one text ({bare:.0f} ms)"
        )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--only", choices=("checks", "hooks"))
    given = parser.parse_args()

    def part(name: str) -> list[dict[str, Any]]:
        rows = read_jsonl(given.data / "agent_rules" / f"{name}.jsonl")
        return [row for number, row in enumerate(rows) if (number % 3 == 0) == given.tuning]

    def figures(folder: Path) -> Iterator[Figure]:
        texts = [it["text"] for it in part("rules")]
        if given.only != "hooks":
            with Hardwon(folder / "checks.db") as hw:
                yield from calls(part("calls"), hw, given.show)
                yield from rules(texts, given.show)
                yield from commands([it["command"] for it in part("commands")], hw, given.show)
        if given.only != "checks":
            yield from hooks(folder, texts)

    with TemporaryDirectory() as folder:
        print_table(figures(Path(folder)))


if __name__ == "__main__":
    main()

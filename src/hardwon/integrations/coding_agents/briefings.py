"""Choose the rules that a conversation does not hold yet, within a budget."""

import re
from collections.abc import Sequence
from pathlib import Path

from hardwon.briefing import wording
from hardwon.briefing.budget import Budget
from hardwon.english.words import terms
from hardwon.integrations.coding_agents.in_force import call_checks
from hardwon.store.plain import PlainLesson

FIRST_TOKENS = 1_800
"""A token is counted as at most four bytes, so this stays under the 9,000 characters that the clients pass on whole."""
LATER_TOKENS = 400
OWN_FILES = {"claude": ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"), "codex": ("AGENTS.md",)}
"""What each client reads by itself."""
HOW_TO_RECORD = (
    "hardwon holds you to the user's rules, and stops a call that breaks one. If the user states a lasting rule about "
    'commands, files or code, record it by running: hardwon rules record "THEIR EXACT WORDS" with any of '
    '--forbid "COMMAND", --instead "COMMAND", --protect PATH, --forbid-code "TEXT", '
    'or --run "COMMAND" --before "COMMAND or stopping".'
)
_RELEVANT = 0.25
_FOR_A_SHARED_WORD = 0.08


def without_those_in_files(rules: Sequence[PlainLesson], root: str, client: str) -> list[PlainLesson]:
    files = [path for name in OWN_FILES[client] if (path := Path(root, name)).is_file()]
    held = _bare(" ".join(it.read_text(errors="replace") for it in files))
    if client == "claude" and " @agents md " in held:
        return without_those_in_files([it for it in rules if _bare(it.text) not in held], root, "codex")
    return [it for it in rules if len(it.text) < 20 or _bare(it.text) not in held]


def compose(rules: Sequence[PlainLesson], prompt: str | None, *, is_first: bool) -> tuple[str, list[str]]:
    """The text, and the ids of the rules in it. If they do not all fit, a prompt gets those that bear on it."""
    tokens = FIRST_TOKENS if is_first else LATER_TOKENS
    enforced = {it.rule.id for it in call_checks(rules)}
    # A rule that is enforced comes up by itself when it is broken.
    ranked = sorted(rules, key=lambda it: (not it.session, -it.support, not it.standing, it.id in enforced))
    budget, served = _fitted(ranked, tokens)
    if budget.left_out and prompt:
        relevant = _relevant(ranked, prompt)
        budget, served = _fitted([*relevant, *(it for it in ranked if is_first and it not in relevant)], tokens)
    text = budget.text(len(rules) - len(served) if is_first else 0)
    return f"{text}\n{HOW_TO_RECORD}".strip() if is_first else text, served


def _fitted(rules: Sequence[PlainLesson], tokens: int) -> tuple[Budget, list[str]]:
    budget = Budget(tokens)
    return budget, [it.id for it in rules if budget.offer("lesson", it.id, wording.inline(it.text))]


def _relevant(rules: Sequence[PlainLesson], prompt: str) -> list[PlainLesson]:
    import numpy as np

    from hardwon.embedding.choice import encoder_of
    from hardwon.embedding.packing import label

    words, encoder = set(terms(prompt[:2_000])), encoder_of("default")
    scores = {it.id: _FOR_A_SHARED_WORD * len(words.intersection(terms(it.text))) for it in rules}
    if encoder:
        vector = encoder.encode([prompt])[0]
        for it in rules:
            if it.vector and it.embedder == label(encoder, vector):
                scores[it.id] += float(np.frombuffer(it.vector, "<f4") @ vector)
    floor = _RELEVANT if encoder else _FOR_A_SHARED_WORD
    return sorted((it for it in rules if scores[it.id] >= floor), key=lambda it: -scores[it.id])


def _bare(text: str) -> str:
    return f" {' '.join(re.findall(r'[@0-9a-z]+|[^ -~]', text.lower().replace(chr(10), ' ')))} "

"""Tell whether a command does what a rule asks for first. Doubt counts as yes, since a wrong stop costs more."""

import re
from collections.abc import Sequence

from hardwon.checks.calls.commands import Invocation, matches, named

_ALL_CHECKS = r"\bcheck|\bci\b|verify|validate|pre-?commit|\ball\b|\btox\b|\bnox\b|\bqa\b"
CHORES = {
    "tests": (
        r"test|spec|jest|mocha|cypress|playwright|phpunit|\bpest\b|\bava\b|karma|behave|\bbats\b|coverage|e2e|\bprove\b"
    ),
    "the linter": r"lint|ruff|flake8|clippy|rubocop|biome|\bvet\b|staticcheck|phpcs|phpstan|credo|analyze|\bfix\b",
    "the formatter": r"fmt|format|prettier|black|biome|rubocop|spotless|dprint|\bpint\b|isort|lint|\bfix\b",
    "the type checker": r"type|tsc|mypy|pyright|pyre|\bty\b|\bflow\b|\bsrb\b|build",
    "the build": r"build|compile|tsc|\bmake\b|package|assemble|\binstall\b|bundle",
}
"""What a rule may ask for without naming a command."""
_DOES_NO_CHORE = re.compile(
    r"git|gh|cat|ls|echo|printf|e?grep|rg|find|fd|sed|awk|head|tail|wc|cd|rm|mv|cp|mkdir|touch|which|test|diff|tee"
    r"|tree|chmod|read|write|edit|glob"
)
_NOT_A_RUN = re.compile(r"\b(?:pip\d?|npm|pnpm|yarn|uv|poetry|cargo|go|brew) (?:pip )?(?:install|add|ci|get|show)\b")


def is_done_by(chain: Sequence[Invocation], chore: str) -> bool:
    if not chain or chain[-1].flags & {"--help", "--version"}:
        return False
    if chore in CHORES:
        outer, run = chain[0], chain[-1]
        said = " ".join([run.words[0], *run.operands])
        if _DOES_NO_CHORE.fullmatch(run.program) or _NOT_A_RUN.search(said):
            return False
        # `ruff check` and `cargo check` run no test.
        runs_all = re.fullmatch(
            r"make|just|mise|task|npm|pnpm|yarn|bun|mvnw?|gradlew?|tox|nox|rake|pre-commit", run.program
        )
        is_script = "/" in run.words[0] or outer.program in ("bash", "sh")
        return bool(re.search(CHORES[chore], said) or ((runs_all or is_script) and re.search(_ALL_CHECKS, said)))
    wanted = named(chore)[-1]
    subcommands = [
        it for at, it in enumerate(wanted.operands) if at not in wanted.after_flag and not re.search("[./<]", it)
    ]
    essence = wanted._replace(
        operands=tuple(subcommands), after_flag=frozenset(range(len(subcommands))), flags=frozenset(), variables=()
    )
    # A bare name, such as scalafmtAll, may be a task of some runner.
    is_task = (
        len(wanted.words) == 1
        and not _DOES_NO_CHORE.fullmatch(chain[-1].program)
        and not _NOT_A_RUN.search(" ".join(chain[-1].words))
    )
    return any(matches(it, essence) or (is_task and wanted.program in it.operands) for it in chain)

"""How often a prompt's instructions get the right check, on IFEval (Zhou et al., 2023) and MemoryCode.

The readers were developed on the IFEval prompts whose key divides by three, and the MemoryCode instructions whose id
does. The other two thirds are held out: their prompts were never read, only their totals by kind.

An instruction is right when the inferred checks of its kind say just what its label says, missed when there is no
such check, and wrong otherwise. A check of a kind that no label of its prompt has is unlabelled. Prompts do state rules
that IFEval leaves unlabelled, so counting these as wrong gives an upper bound.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from benchmarks.data import arguments, read_jsonl
from hardwon.checks.infer import infer_checks
from hardwon.checks.kinds import run_check
from hardwon.records.lessons import Check

NOT_COVERED = ("combination:repeat_prompt",)
_CODES = """ar:arabic bg:bulgarian bn:bengali de:german en:english es:spanish fa:persian fi:finnish fr:french
gu:gujarati he:hebrew hi:hindi it:italian ja:japanese kn:kannada ko:korean ml:malayalam mr:marathi ne:nepali pa:punjabi
pl:polish pt:portuguese ru:russian sw:swahili ta:tamil te:telugu th:thai uk:ukrainian ur:urdu vi:vietnamese"""
LANGUAGES = dict(pair.split(":") for pair in _CODES.split())

Facts = dict[tuple[str, str], dict[str, Any]]
"""What is demanded of each subject, such as ("phrase", "river") → {"min": 2}."""


def labelled_checks(name: str, given: Mapping[str, Any]) -> list[Check]:
    """IFEval's label, in our vocabulary."""

    def bound(relation: str, number: str) -> dict[str, int]:
        return {"min": given[number]} if given[relation] == "at least" else {"max": given[number] - 1}

    def exactly(number: str) -> dict[str, int]:
        return {"min": given[number], "max": given[number]}

    answers = [f"My answer is {answer}." for answer in ("yes", "no", "maybe")]
    translations: dict[str, Callable[[], list[tuple[str, dict[str, Any]]]]] = {
        "no_comma": lambda: [("commas", {"max": 0})],
        "number_words": lambda: [("words", bound("relation", "num_words"))],
        "number_sentences": lambda: [("sentences", bound("relation", "num_sentences"))],
        "number_paragraphs": lambda: [("parts", {"separator": "***", **exactly("num_paragraphs")})],
        "nth_paragraph_first_word": lambda: [
            ("starts_with", {"text": given["first_word"], "paragraph": given["nth_paragraph"]}),
            ("paragraphs", exactly("num_paragraphs")),
        ],
        "forbidden_words": lambda: [("phrase", {"text": word, "max": 0}) for word in given["forbidden_words"]],
        "existence": lambda: [("phrase", {"text": word, "min": 1}) for word in given["keywords"]],
        "frequency": lambda: [("phrase", {"text": given["keyword"], **bound("relation", "frequency")})],
        "letter_frequency": lambda: [("letter", {"letter": given["letter"], **bound("let_relation", "let_frequency")})],
        "number_highlighted_sections": lambda: [("highlights", {"min": given["num_highlights"]})],
        "number_bullet_lists": lambda: [("bullets", exactly("num_bullets"))],
        "number_placeholders": lambda: [("placeholders", {"min": given["num_placeholders"]})],
        "multiple_sections": lambda: [("sections", {"marker": given["section_spliter"], "min": given["num_sections"]})],
        "capital_word_frequency": lambda: [("capital_words", bound("capital_relation", "capital_frequency"))],
        "english_lowercase": lambda: [("case", {"case": "lower"})],
        "english_capital": lambda: [("case", {"case": "upper"})],
        "response_language": lambda: [("language", {"language": LANGUAGES[given["language"]]})],
        "end_checker": lambda: [("ends_with", {"text": given["end_phrase"]})],
        "postscript": lambda: [("postscript", {"marker": given["postscript_marker"]})],
        "two_responses": lambda: [("parts", {"separator": "******", "min": 2, "max": 2})],
        "constrained_response": lambda: [("one_of", {"texts": answers})],
        "quotation": lambda: [("quoted", {})],
        "title": lambda: [("titles", {"min": 1})],
        "json_format": lambda: [("json", {})],
    }
    return [Check(kind, args) for kind, args in translations[name.partition(":")[2]]()]


def facts(checks: Iterable[Check]) -> Facts:
    merged: Facts = defaultdict(dict)
    for check in checks:
        args = {name: plain(value) for name, value in check.args.items()}
        kind = check.kind
        subject = args.pop("text", "") if kind == "phrase" else args.pop("letter", args.pop("per", ""))
        # IFEval writes "4 hashtags" as four of the letter "#".
        if symbol := {"hashtags": "#", "exclamation_marks": "!"}.get(kind):
            kind, subject = "letter", symbol
        # Every reply has one sentence, so "1 or 2 sentences" and "fewer than 3" agree.
        if kind == "sentences" and args.get("min") == 1:
            del args["min"]
        known = merged[kind, subject]
        for name, tightest in (("min", max), ("max", min)):
            if name in known and name in args:
                args[name] = tightest(known[name], args[name])
        known.update(args)
    return dict(merged)


def plain(value: Any) -> Any:
    if isinstance(value, list):
        return sorted(map(plain, value))
    return value.strip().lower().rstrip(".") if isinstance(value, str) else value


def grade(prompt: Mapping[str, Any]) -> tuple[list[tuple[str, str]], Facts]:
    """Each covered instruction with its grade, and the unlabelled checks."""
    labels = [
        (name, labelled_checks(name, given))
        for name, given in zip(prompt["instruction_id_list"], prompt["kwargs"], strict=True)
        if name not in NOT_COVERED
    ]
    expected = facts(check for _, checks in labels for check in checks)
    found = facts(infer_checks(prompt["prompt"]))
    grades = []
    for name, checks in labels:
        subjects = facts(checks)
        if any(not found[s].items() <= expected[s].items() for s in subjects if s in found):
            grades.append((name, "wrong"))
        else:
            complete = all(s in found and found[s].keys() >= subjects[s].keys() for s in subjects)
            grades.append((name, "right" if complete else "missed"))
    # The case labels also demand English.
    if any("english" in name for name, _ in labels) and found.get(("language", "")) == {"language": "english"}:
        del found["language", ""]
    return grades, {subject: demand for subject, demand in found.items() if subject not in expected}


def report_ifeval(title: str, prompts: list[dict[str, Any]], *, by_kind: bool) -> None:
    results = [grade(prompt) for prompt in prompts]
    graded = Counter(pair for grades, _ in results for pair in grades)
    totals = Counter(mark for _, mark in graded.elements())
    unlabelled = Counter(kind for _, extra in results for kind, _ in extra)
    count, every = totals.total(), sum(len(prompt["kwargs"]) for prompt in prompts)
    print(
        f"IFEval, {title}: {count} of {every} instructions are of covered kinds. Right {totals['right'] / count:.1%}, "
        f"wrong {totals['wrong'] / count:.1%} ({totals['wrong']}), missed {totals['missed'] / count:.1%}. "
        f"Unlabelled checks: {unlabelled.total()} ({unlabelled.total() / count:.1%}), {dict(unlabelled)}."
    )
    for name in sorted({name for name, _ in graded}) if by_kind else ():
        print(f"  {name:48}", *(f"{mark} {graded[name, mark]:3}" for mark in ("right", "wrong", "missed")))


def grade_naming(version: Mapping[str, Any]) -> str:
    """Run the inferred checks on a spread of names, and compare their verdicts with MemoryCode's pattern."""
    template = {
        "class": "class {}:\n    pass",
        "function": "def {}():\n    pass",
        "method": "class A:\n    def {}(self):\n        pass",
        "attribute": "class A:\n    def __init__(self):\n        self.{} = 1",
        "variable": "def f():\n    {} = 1",
        "function argument": "def f({}):\n    pass",
    }[version["object"]]
    affix = "".join(re.findall(r"'(\w+)'", version["text"])) or "q"
    names = ["total_cost", "TotalCost", "TOTAL_COST", "total_cost2", f"{affix}total", f"total{affix}"]
    checks = infer_checks(version["text"])
    if not checks:
        return "missed"
    passes = [not any(run_check(check, template.format(name)) for check in checks) for name in names]
    return "right" if passes == [bool(re.match(version["check"], name)) for name in names] else "wrong"


def report_memorycode(title: str, instructions: list[dict[str, Any]]) -> None:
    versions = [version for instruction in instructions for version in instruction["versions"]]
    naming = Counter(grade_naming(version) for version in versions if isinstance(version["check"], str))
    others = [bool(infer_checks(version["text"])) for version in versions if not isinstance(version["check"], str)]
    print(f"MemoryCode, {title}: naming rules {dict(naming)}; {sum(others)} of {len(others)} other rules get a check.")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--by-kind", action="store_true", help="also print a row for each kind of instruction")
    options = parser.parse_args()
    prompts = read_jsonl(options.data / "ifeval" / "prompts.jsonl")
    instructions = read_jsonl(options.data / "memorycode" / "instructions.jsonl")
    for title, held_out in (("development third", False), ("held out", True)):
        report_ifeval(title, [row for row in prompts if bool(row["key"] % 3) == held_out], by_kind=options.by_kind)
        report_memorycode(title, [row for row in instructions if bool(row["id"] % 3) == held_out])


if __name__ == "__main__":
    main()

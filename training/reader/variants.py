"""Make new messages out of labelled ones, afresh for each epoch."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from training.reader.examples import Example, Span

_JOINTS = (". ", ". ", "\n", "\n\n", ". Also, ", ". also ", ", and ", " btw ", ". Oh and ", " - ", ", ", ". And ")
_LEAD_INS = ("ok ", "hey, ", "btw ", "also, ", "oh and ", "Actually, ", "hmm, ", "please ", "one more thing: ", "yes. ")
_COMPLAINTS = ("no, ", "ugh, ", "nope, ", "No. ", "come on, ", "wrong, ", "thanks, but ", "looks good, but ")
_PASTED = [
    "the build printed this",
    "got this from the linter",
    "my landlord sent me this",
    "what does this mean?",
    "here's the readme",
    "can you fix the grammar",
    "is this a scam?",
    "the output was",
    "this is in their docs",
    "make this sound nicer",
    "log says",
    "I found this comment in the code",
    "a customer wrote in with this",
    "translate to french",
    "Here is the text",
    "thoughts?",
    "my boss just emailed this",
    "the wiki page has this",
    "it shows this warning",
    "what language is this",
    "CI gave me this",
    "Improve this paragraph",
    "the test run ended with",
    "someone posted this in slack",
    "draft a reply to this letter",
]
_PASTE_MARKS = ("", "", "", "NOTE: ", "WARNING: ", "Important: ", "# ", "// ", "Dear tenant, ", "Hi team, ")
_ASKED = [
    "should we {}?",
    "so you're saying {}?",
    "is it a good idea to {}?",
    "why do people say {}?",
    "do you think I should {}?",
    "should i {}",
    "do you mean {}?",
    "would it be better to {}?",
    "is the rule {}?",
    "are you telling me to {}?",
    "do we {}?",
]
_ONCE = ("just this once, {}", "{}, just this time", "for this one only, {}", "{} just for this reply")
_REAL = ("entire-cli", "oasst", "realhumaneval", "arena-hard", "self-instruct", "ilf")
_TASK = re.compile(
    r"(?:please |now |can you )?(?:write|review|create|make|give|list|explain|draft|check|look|build|add|generate|find"
    r"|describe|summari[sz]e|rewrite|compare|suggest|implement|design) ",
    re.I,
)
_LASTS = re.compile(
    r"\b(?:always|never|ever|stop|quit|from (?:now|here|today)|forward|future|whenever|every|any ?(?:more|time)"
    r"|next time|default|in general|as a rule|no more|again|until|now"
    r"|i|i'?m|i'd|we|our|my|me|you|your|answers|replies|responses)\b",
    re.I,
)
_COMMAND = re.compile(r"(?:always|never|use|keep|avoid|stop|send|put|write|add|run|quote|show) [^.,!?]+\.?\Z", re.I)


def variants(examples: Sequence[Example], count: int, chance: random.Random) -> Iterator[Example]:
    alone = [
        Example(words, "none", (Span(span.label, 0, len(words)),), "variant")
        for it in examples
        for span in it.spans
        if it.source not in ("cursorrules", "personachat") and span.label[0] != "M"
        if 2 < len((words := it.text[span.start : span.end]).split()) < 30
    ]
    plain = [it for it in alone if it.spans[0].label[0] != "R" or says_it_lasts(it.text)]
    bare = [it.text for it in alone if it.spans[0].label[0] == "R" and not says_it_lasts(it.text)]
    commands = [it.text.rstrip(".") for it in alone if it.spans[0].label[0] == "R" and _COMMAND.match(it.text)]
    ordinary = [it for it in examples if not it.spans and 15 < len(it.text) < 220 and "\n" not in it.text]
    tasks = [it.text for it in ordinary if it.verdict == "none" and _TASK.match(it.text)]
    parts = [
        part
        for it in examples
        if not it.spans and it.source in _REAL
        for part in re.split(r"(?<=[.?!,]) |\n", it.text)[1:]
        if 2 < len(part.split()) < 20
    ]
    for _ in range(count):
        one, other, carrier = chance.choice(plain), chance.choice(plain), chance.choice(ordinary)
        command = chance.choice(commands)
        way = chance.random()
        if way < 0.08:
            yield one
        elif way < 0.14:
            starts = _LEAD_INS + _COMPLAINTS if one.spans[0].label[0] == "R" else _LEAD_INS[:6]
            yield _joined(Example(chance.choice(starts), "unknown", (), "variant"), "", one)
        elif way < 0.36:
            pair = [one, carrier] if chance.random() < 0.4 else [carrier, one]
            yield _joined(pair[0], chance.choice(_JOINTS), pair[1])
        elif way < 0.44:
            yield _joined(one, chance.choice(_JOINTS), other)
        elif way < 0.5:
            yield _joined(carrier, chance.choice(_JOINTS), chance.choice(ordinary))
        elif way < 0.66:
            # After a request, a bare command is about that piece of work.
            said = [chance.choice(tasks), *chance.sample(bare, chance.choice((1, 1, 2)))]
            yield Example(" ".join(map(_sentence, said)), "none", (), "variant")
        elif way < 0.86:
            yield Example(chance.choice(parts), "unknown", (), "variant")
        elif way < 0.94:
            pasted = (
                chance.choice(_PASTE_MARKS) + _sentence(one.text) + chance.choice(("", " " + _sentence(other.text)))
            )
            gap = chance.choice(("\n\n", ":\n\n", ":\n", "\n\n", ": "))
            yield Example(chance.choice(_PASTED) + gap + pasted, "unknown", (), "variant")
        elif way < 0.98:
            yield Example(chance.choice(_ASKED).format(command), "none", (), "variant")
        else:
            once = re.sub(r"^never", "don't", re.sub(r"^always ", "", command.lower()))
            yield Example(chance.choice(_ONCE).format(once), "fix", (), "variant")


def says_it_lasts(rule: str) -> bool:
    """False of a bare command, such as "use tables"."""
    return not rule.isascii() or _LASTS.search(rule) is not None


def retyped(example: Example, chance: random.Random) -> Example:
    """With a slip of the keys, or without its last full stop, so that neither decides anything."""
    text = example.text
    if chance.random() < 0.25 and (words := list(re.finditer(r"[a-z]{5,}", text))):
        at = chance.choice(words).start() + chance.randint(1, 3)
        text = text[:at] + text[at + 1] + text[at] + text[at + 2 :]
    if chance.random() < 0.3:
        text = text.removesuffix(".") if text.endswith(".") else text + "." * text[-1].isalpha()
    return replace(example, text=text)


def _sentence(text: str) -> str:
    return text if text.endswith(("?", "!")) else text.rstrip(".") + "."


def _joined(first: Example, joint: str, second: Example) -> Example:
    if first.text.endswith((".", "?", "!")):
        joint = joint.lstrip(".,")
    shift = len(first.text) + len(joint)
    spans = (*first.spans, *(Span(it.label, it.start + shift, it.end + shift) for it in second.spans))
    verdict = first.verdict if second.verdict == "none" else second.verdict
    return Example(first.text + joint + second.text, verdict, spans, "variant")

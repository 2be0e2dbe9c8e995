"""Pairs made by filling slots: they teach that one changed word can decide the relation."""

# ruff: noqa: SIM905
import random

_NUMBERS = {
    2: "two", 3: "three", 4: "four", 5: "five", 6: "six", 8: "eight", 10: "ten", 12: "twelve", 15: "fifteen",
    25: "twenty-five", 30: "thirty", 40: "forty", 60: "sixty", 90: "ninety", 200: "two hundred",
}  # fmt: skip
_CODE = "function,variable,class,method,attribute,function argument,constant,table,branch,module,test".split(",")
_AFFIXES = "x_ fn_ my_ a_ gn_ q_ obj_ _x _v2 _impl _t _o _md _at k z".split()
_DAYS = "Mondays Tuesdays Wednesdays Thursdays Fridays Saturdays".split()
_NAMES = "Asha Bruno Chen Dora Emil Farah Gus Hana Ivo Jules".split()
_CITIES = "Turin Austin Lagos Seoul Cardiff Malmö Quito Perth Pune Brno".split()
_FOODS = "olives celery peanuts liver tofu garlic sesame lamb kiwi beetroot".split()
_TOOLS = (
    "npm yarn pnpm bun", "pip uv poetry conda", "jest mocha vitest", "tabs spaces", "maven gradle", "merge rebase",
    "tables lists", "miles kilometres", "euros dollars francs", "flask fastapi django", "email slack", "let var",
)  # fmt: skip
_PREFERRING = (
    "use {0} not {1}", "use {0}, not {1}", "{0} instead of {1}", "prefer {0} over {1}", "don't use {1}, use {0}",
    "use {0} rather than {1}", "never {1}, always {0}", "switch from {1} to {0}", "stop using {1} and use {0}",
)  # fmt: skip
_QUANTITIES = (
    ("keep answers under {} words", "no more than {} words per answer", "limit responses to {} words"),
    ("keep functions under {} lines", "functions can be {} lines at most"),
    ("wait {} minutes before retrying", "retry after {} minutes"),
    ("give me {} suggestions at a time", "I want {} suggestions each time"),
    ("the trial lasts {} days", "trials run for {} days"),
    ("remind me {} minutes before meetings", "meeting reminders {} minutes ahead"),
    ("purchases over {} dollars need approval", "get approval for purchases above {} dollars"),
    ("I work {} hours a week", "my working week is {} hours"),
    ("keep titles under {} characters", "titles max {} characters"),
)
_IDS = (
    "order {} is on hold", "prioritise ticket {}", "never restart server {}", "room {} is out of service",
    "account {} is exempt from fees", "ignore warning W{}", "customer {} pays by cheque", "don't touch port {}",
)  # fmt: skip
_ONE_VALUED = (
    ("I live in {}", _CITIES), ("my favourite city is {}", _CITIES), ("our head office is in {}", _CITIES),
    ("call me {}", _NAMES), ("sign off as {}", _NAMES), ("my supervisor is {}", _NAMES),
    ("my favourite food is {}", _FOODS), ("payroll runs on {}", _DAYS), ("hold the retro on {}", _DAYS),
)  # fmt: skip
_ADDING_UP = (
    ("I hate {}", _FOODS), ("I like {}", _FOODS), ("never put {} in my recipes", _FOODS), ("no {}", _FOODS),
    ("I'm allergic to {}", _FOODS), ("I have been to {}", _CITIES), ("we deliver to {}", _CITIES),
    ("invite {} to planning", _NAMES), ("never share files with {}", _NAMES), ("{} is on my team", _NAMES),
    ("don't call me on {}", _DAYS), ("never use the word '{}'", _FOODS), ("the {} office closes at 5", _CITIES),
)  # fmt: skip
_PARTS = ("the code", "the explanation", "the summary", "the details", "the price", "the risks", "examples", "theory")
_ORDERS = ("{0} first, then {1}", "put {0} before {1}", "give {1} after {0}", "start with {0} and end with {1}")
_STARTING = ("start {} names with '{}'", "prefix all {} names with {}", "{} names must begin with `{}`")
_ENDING = ("end {} names with '{}'", "suffix all {} names with {}", "{} names must end in `{}`")

Labelled = tuple[str, str, str]


def slot_pair(rng: random.Random) -> Labelled:
    makers = (_quantity, _quantity, _identifier, _value, _value, _preference, _affix, _affix, _order)
    return rng.choice(makers)(rng)


def _quantity(rng: random.Random) -> Labelled:
    wordings, others = rng.sample(_QUANTITIES, 2)
    first, second = rng.sample(sorted(_NUMBERS), 2)

    def say(templates: tuple[str, ...], number: int) -> str:
        return rng.choice(templates).format(rng.choice((number, _NUMBERS[number])))

    label = rng.choice(("reversal", "reversal", "repeat", "unrelated"))
    newer = say(others if label == "unrelated" else wordings, first if label == "repeat" else second)
    return say(wordings, first), newer, label


def _identifier(rng: random.Random) -> Labelled:
    template, number = rng.choice(_IDS), rng.randrange(10 ** rng.randint(1, 4))
    return template.format(number), template.format(number + rng.choice((1, 2, 10, 37))), "unrelated"


def _value(rng: random.Random) -> Labelled:
    templates, label = rng.choice(((_ONE_VALUED, "reversal"), (_ADDING_UP, "unrelated")))
    template, values = rng.choice(templates)
    first, second = rng.sample(values, 2)
    return template.format(first), template.format(second), label


def _preference(rng: random.Random) -> Labelled:
    rivals, others = (rng.sample(tools.split(), 2) for tools in rng.sample(_TOOLS, 2))
    older, newer = rng.choice(_PREFERRING), rng.choice(_PREFERRING)
    values, label = rng.choice([(rivals[::-1], "reversal")] * 2 + [(rivals, "repeat"), (others, "unrelated")])
    return older.format(*rivals), newer.format(*values), label


def _affix(rng: random.Random) -> Labelled:
    (kind, other_kind), (affix, other_affix) = rng.sample(_CODE, 2), rng.sample(_AFFIXES, 2)
    side, other_side = rng.sample((_STARTING, _ENDING), 2)
    newer, label = rng.choice(
        [
            (rng.choice(side).format(kind, other_affix), "reversal"),
            (rng.choice(side).format(kind, other_affix), "reversal"),
            (rng.choice(side).format(kind, affix), "repeat"),
            (rng.choice(side).format(other_kind, rng.choice((affix, other_affix))), "unrelated"),
            (rng.choice(other_side).format(kind, other_affix), "unrelated"),
        ]
    )
    return rng.choice(side).format(kind, affix), newer, label


def _order(rng: random.Random) -> Labelled:
    parts = rng.sample(_PARTS, 4)
    template = rng.choice(_ORDERS)
    older = template.format(*parts)
    if rng.random() < 0.6:
        return older, template.format(parts[1], parts[0]), "reversal"
    return older, rng.choice(_ORDERS).format(*parts[2:]), "unrelated"

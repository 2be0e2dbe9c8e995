"""Solutions to the solver's built-in problems, and the proof that their tests are fair."""

import collections
import datetime
import itertools
import math
import re
from pathlib import Path

from hardwon.apps.solver.solver import CASES
from hardwon.apps.solver.testing import _steps, check_reply
from hardwon.evals.cases import read_cases
from hardwon.improve.cycles import is_deciding
from hardwon.improve.trial import shortfall


def test_every_built_in_problem_can_be_solved_and_none_by_a_constant():
    cases = read_cases(CASES)
    solutions = "import collections, datetime, itertools, math, re\n" + Path(__file__).read_text().split("# ---\n")[-1]
    tests = {case.id: case.checks[0].args["source"] for case in cases}

    assert check_reply(solutions, "\n".join(tests.values())) is None
    for case in cases:
        steps = _steps(tests[case.id])
        assert len({repr((step.wanted, step.raises)) for step in steps}) > 1
        assert sum(step.source in case.task for step in steps) <= 1
        assert "model-written" in case.tags


def test_there_are_enough_problems_for_ten_trials():
    deciding = sum(is_deciding(case.task) for case in read_cases(CASES))

    assert shortfall(deciding, use=10) is None
    assert len(read_cases(CASES)) - deciding >= 12


# ---


def initials(name):
    return "".join(word[0].upper() for word in name.split())


def last_word(text):
    return (text.split() or [""])[-1]


def squeeze_spaces(text):
    return " ".join(text.split())


def mask_card(number):
    return "*" * (len(number) - 4) + number[-4:]


def reverse_words(text):
    return " ".join(text.split()[::-1])


def snake_to_camel(name):
    first, *rest = name.split("_")
    return first + "".join(part.capitalize() for part in rest)


def camel_to_snake(name):
    return "".join("_" + c.lower() if c.isupper() else c for c in name)


def shorten(text, width):
    return text if len(text) <= width else text[: width - 3] + "..."


def run_lengths(text):
    return "".join(f"{c}{len(list(run))}" for c, run in itertools.groupby(text))


def is_anagram(first, second):
    return sorted(first.lower().replace(" ", "")) == sorted(second.lower().replace(" ", ""))


def common_prefix(words):
    columns = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*words, strict=False))
    return "".join(letters[0] for letters in columns)


def first_unique(text):
    return next((c for c in text if text.count(c) == 1), None)


def count_digits(text):
    return sum(c.isdigit() for c in text)


def file_extension(name):
    return name.rpartition(".")[2].lower() if "." in name else ""


def join_with_and(words):
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def slugify(title):
    return "-".join(re.findall("[a-z0-9]+", title.lower()))


def chunks(items, size):
    return [items[i : i + size] for i in range(0, len(items), size)]


def without_repeats(items):
    return list(dict.fromkeys(items))


def flatten(items):
    return [x for it in items for x in (flatten(it) if isinstance(it, list) else [it])]


def word_counts(text):
    return collections.Counter(text.lower().split())


def invert(mapping):
    return {v: sorted(k for k in mapping if mapping[k] == v) for v in mapping.values()}


def rotate_left(items, steps):
    steps %= len(items) or 1
    return items[steps:] + items[:steps]


def transpose(rows):
    return [list(column) for column in zip(*rows, strict=True)]


def running_totals(numbers):
    return list(itertools.accumulate(numbers))


def gaps(numbers):
    return [b - a for a, b in itertools.pairwise(numbers)]


def most_frequent(items):
    return max(sorted(items), key=items.count)


def add_stock(first, second):
    return {k: first.get(k, 0) + second.get(k, 0) for k in {**first, **second}}


def zeros_last(numbers):
    return sorted(numbers, key=lambda n: n == 0)


def group_by_length(words):
    return {len(w): [x for x in words if len(x) == len(w)] for w in words}


def positions(items, wanted):
    return [i for i, item in enumerate(items) if item == wanted]


def window_sums(numbers, size):
    return [sum(numbers[i : i + size]) for i in range(len(numbers) - size + 1)]


def clamp(value, low, high):
    return max(low, min(high, value))


def is_leap_year(year):
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def digital_root(number):
    return number and 1 + (number - 1) % 9


def lowest_common_multiple(a, b):
    return math.lcm(a, b)


def divisors(number):
    return [d for d in range(1, number + 1) if number % d == 0]


def count_ones(number):
    return bin(number).count("1")


def pages_needed(items, per_page):
    return -(-items // per_page)


def clock(seconds):
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def ordinal(number):
    teen = number % 100 in (11, 12, 13)
    return str(number) + ("th" if teen else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th"))


def split_evenly(total, parts):
    return [total // parts + (i < total % parts) for i in range(parts)]


def days_between(first, second):
    return abs((datetime.date.fromisoformat(first) - datetime.date.fromisoformat(second)).days)


def parse_pairs(text):
    return dict(pair.split("=", 1) for pair in text.split(";") if pair)


def expand_ranges(text):
    parts = [part.split("-") for part in text.split(",")]
    return [n for ends in parts for n in range(int(ends[0]), int(ends[-1]) + 1)]


def is_newer(first, second):
    return [*map(int, first.split("."))] > [*map(int, second.split("."))]


def hashtags(text):
    return re.findall(r"#(\w+)", text)


def hex_to_rgb(colour):
    return tuple(bytes.fromhex(colour[1:]))


def total_minutes(text):
    return sum(int(n) * (60 if unit == "h" else 1) for n, unit in re.findall(r"(\d+)([hm])", text))


def safe_divide(a, b):
    return a / b if b else None


def to_int(text, default):
    try:
        return int(text)
    except (TypeError, ValueError):
        return default


def average(numbers):
    if not numbers:
        raise ValueError
    return sum(numbers) / len(numbers)


def withdraw(balance, amount):
    if not 0 < amount <= balance:
        raise ValueError
    return balance - amount


def parse_port(text):
    if not 1 <= int(text) <= 65535:
        raise ValueError
    return int(text)


def dig(data, keys):
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data


def parse_flag(text):
    return bool(["no", "yes"].index(text.lower()))


def dot_product(first, second):
    return sum(a * b for a, b in zip(first, second, strict=True))


def merge_intervals(intervals):
    merged = []
    for start, end in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], end)
        else:
            merged.append([start, end])
    return merged


def stair_ways(steps):
    a = b = 1
    for _ in range(steps):
        a, b = b, a + b
    return a


def fewest_coins(coins, amount):
    best = [0]
    for n in range(1, amount + 1):
        best.append(min((best[n - c] + 1 for c in coins if c <= n), default=math.inf))
    return -1 if best[-1] == math.inf else best[-1]


def reachable(graph, start):
    seen = [start]
    for node in seen:
        seen += set(graph[node]) - set(seen)
    return sorted(seen)


def best_profit(prices):
    return max((price - min(prices[: i + 1]) for i, price in enumerate(prices)), default=0)


def longest_streak(items):
    return max((len(list(run)) for _, run in itertools.groupby(items)), default=0)


def first_missing(numbers):
    return next(n for n in itertools.count(1) if n not in numbers)

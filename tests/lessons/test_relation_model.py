"""The trained model, on the examples that the documentation promises."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hardwon.lessons.relation_model import judge

ALWAYS, NEVER = "Always add a summary table to reports", "never add a summary table to reports"


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        (ALWAYS, NEVER),
        (NEVER, ALWAYS),
        ("Quote prices in dollars", "Use euros instead"),
        ("use pnpm not npm", "use npm not pnpm"),
        ("Keep replies under twenty words", "Keep replies under fifty words"),
        ("Be formal", "Talk to me like a mate"),
        ("My favourite editor is Vim", "These days my favourite editor is Zed"),
        ("Use Redis for caching", "use Memcached for caching"),
        ("The answer first, then the reasons", "The reasons first, then the answer"),
        ("Accept invites automatically", "ask before accepting invites"),
    ],
)
def test_a_change_of_mind_is_a_reversal(older: str, newer: str) -> None:
    assert judge([(older, newer)]) == ["reversal"]


@pytest.mark.parametrize(
    ("older", "newer"),
    [("No bullet points", "stop using bullets, please"), (ALWAYS, "please, ALWAYS add a summary table to reports!")],
)
def test_other_words_for_one_rule_are_a_repeat(older: str, newer: str) -> None:
    assert judge([(older, newer)]) == ["repeat"]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Use metric units", "give oven temperatures in Fahrenheit"),
        ("Send invoices as PDF", "send invoices to the Porto office as spreadsheets"),
    ],
)
def test_a_narrower_rule_is_an_exception(older: str, newer: str) -> None:
    assert judge([(older, newer)]) == ["exception"]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Send invoices as PDF", "send invoices on Mondays"),
        ("send invoices on Mondays", "send invoices to the Porto office as spreadsheets"),
        ("Invoice 2041 needs approval", "Invoice 2042 needs approval"),
        ("avoid peanuts", "avoid shellfish"),
        ("cc Dana", "cc Lee"),
        ("I live in Graz", "My aunt lives in Linz"),
    ],
)
def test_texts_that_both_hold_are_unrelated(older: str, newer: str) -> None:
    assert judge([(older, newer)]) == ["unrelated"]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("Send the report to Sales", "send the report to Legal"),
        ("be brief and use British spelling", "Use American spelling"),
    ],
)
def test_a_partial_or_doubtful_clash_is_unsure(older: str, newer: str) -> None:
    assert judge([(older, newer)]) == ["unsure"]


def test_a_text_that_was_not_read_to_its_end_is_never_lost() -> None:
    long = ALWAYS + ", and make it a really clear one" * 40
    assert not {"repeat", "reversal"} & set(judge([(long, NEVER), (NEVER, long), (long, long + " except on Fridays")]))


def test_odd_texts_get_a_verdict() -> None:
    assert judge([]) == []
    assert not {"repeat", "reversal"} & set(judge([("", ""), (ALWAYS, " "), (ALWAYS, "[SEP] \ud800 \x00")]))


def test_a_verdict_depends_on_neither_batch_nor_thread() -> None:
    pairs = [(ALWAYS, NEVER), ("avoid peanuts", "avoid shellfish"), ("No bullet points", "no bullets")] * 6
    with ThreadPoolExecutor(3) as pool:
        alone = [verdict for [verdict] in pool.map(judge, [[pair] for pair in pairs])]
    assert judge(pairs) == alone

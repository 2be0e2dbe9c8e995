import json

import pytest

from hardwon import Attempt, Case, Check, InputError, Step
from hardwon.evals.cases import read_cases
from hardwon.evals.expectations import misses
from hardwon.records.cases import CallPattern

REFUND = Step("refund", {"order": "7", "amount": 20.0}, approved=True)
ATTEMPT = Attempt(
    " We’ve refunded 20.00 euros\nfor order 1007. ",
    steps=[Step("look_up", {"order": "7"}), Step("look_up", {"order": "8"}), REFUND],
    state={"refunds": [{"order": "7", "amount": 20}], "open": False, "queue": [], "shop": {"name": "a"}},
)


@pytest.mark.parametrize(
    ("holds", "fails"),
    [
        ({"expected": ATTEMPT.reply.strip()}, {"expected": ATTEMPT.reply.lower()}),
        ({"contains": ["WE'VE", "euros for"]}, {"contains": ["refunded", "sorry"]}),
        ({"contains": [["sorry", "refund"]]}, {"contains": [["sorry", "alas"]]}),
        ({"contains": ["20", "1007"]}, {"contains": "100"}),
        ({"lacks": ["7 ", "00"]}, {"lacks": "Euros"}),
        ({"checks": [Check("words", {"max": 20})]}, {"checks": [{"kind": "words", "args": {"max": 2}}]}),
        ({"calls": ["look_up", CallPattern("look_up", {"order": "7"})]}, {"calls": ["refund", "refund"]}),
        ({"calls": [CallPattern("refund", {"amount": 20})]}, {"calls": [CallPattern("refund", {"order": 7})]}),
        ({"never_calls": [CallPattern("refund", {"order": "8"})]}, {"never_calls": ["refund"]}),
        ({"approvals": [CallPattern("refund", approved=True)]}, {"approvals": []}),
        ({"approvals": ["refund"]}, {"approvals": [CallPattern("refund", approved=False)]}),
        ({"state": {"refunds": [{"amount": 20}], "queue": []}}, {"state": {"refunds": []}}),
        ({"state": {"open": False}}, {"state": {"open": 0}}),
        ({"state": {"shop": {"name": "a"}}}, {"state": {"shop": {}}}),
        ({"state": {"queue": []}}, {"state": {"absent": None}}),
    ],
)
def test_each_expectation_can_hold_and_can_fail(holds, fails):
    assert misses(Case("task", **holds), ATTEMPT) == []
    assert misses(Case("task", **fails), ATTEMPT) != []


def test_a_miss_says_what_was_wanted_and_what_happened():
    case = Case("task", calls=[CallPattern("refund", {"amount": 5})])
    assert misses(case, ATTEMPT) == [
        'It should call refund {"amount": 5}, and called refund {"order": "7", "amount": 20.0} (approved).'
    ]


def test_a_file_gives_the_same_cases_as_python(tmp_path):
    line = {"task": "Refund 7", "id": "r", "contains": [["a", "b"]], "calls": ["x", {"tool": "y", "approved": True}]}
    (tmp_path / "cases.jsonl").write_text(json.dumps(line))
    assert read_cases(tmp_path / "cases.jsonl") == [
        Case("Refund 7", id="r", contains=[("a", "b")], calls=[CallPattern("x"), CallPattern("y", approved=True)])
    ]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ('{"task": "t", "expeced": "x"}', "unknown key 'expeced'"),
        ('{"task": "t", "calls": [{"tool": "x", "args": {}}]}', "unknown key 'args'"),
        ('{"task": "t", "contains": [], "state": {}}', "expects nothing"),
        ('{"expected": "x"}', "needs the key 'task'"),
        ('{"task": "t", "expected": 4}', "expected must be text"),
        ('{"task": "t", "contains": [""]}', "empty"),
        ('{"task": "t", "contains": [[]]}', "must be text"),
        ('{"task": "t", "calls": {"tool": "x"}}', "must be a list"),
        ('{"task": "t", "expected": "x", "protected": "no"}', "True or False"),
        ('{"task": "t", "checks": [{"kind": "rhymes"}]}', "no kind of check"),
        ('{"task": "t", "checks": [{"kind": "words", "args": 3}]}', "unusable arguments"),
        ('{"task": "t", "expected": "x", "id": "first"}', "already taken"),
        ('{"task": "t", ', "not valid JSON"),
    ],
)
def test_a_bad_case_is_refused_with_its_line(tmp_path, line, told):
    (tmp_path / "cases.jsonl").write_text(f'{{"task": "fine", "expected": "x", "id": "first"}}\n\n{line}\n')
    with pytest.raises(InputError, match=f"cases.jsonl, line 3: .*{told}"):
        read_cases(tmp_path / "cases.jsonl")

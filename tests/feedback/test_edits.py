"""An edit teaches a rule when it changes the style, and none when it changes the facts."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon.checks.infer import infer_checks
from hardwon.checks.kinds import run_check
from hardwon.feedback.edits import read_edit

BODY = "The parcel left the depot on Monday and should reach you by Friday."

CHECKABLE = [
    ("Pack:\n- a warm hat\n- dry socks", "Pack a warm hat and dry socks.", "Write in prose, not bullet points."),
    ("1. Mix the flour\n2. Bake it", "Mix the flour, then bake it.", "Write in prose, not lists."),
    ("Pack a warm hat and dry socks.", "Pack:\n- a warm hat\n- dry socks", "Use bullet points."),
    ("- Mix the flour\n- Bake it", "1. Mix the flour\n2. Bake it", "Use numbered lists, not bullet points."),
    ("The color is gray.", "The colour is grey.", "Use British spelling."),
    ("We organised the trip.", "We organized the trip.", "Use American spelling."),
    (f"{BODY} 🎉", BODY, "Do not use emoji."),
    (f"## Status\n{BODY}", BODY, "Do not use headings."),
    ("It is **late** and **wet**.", "It is late and wet.", "Do not use bold text."),
    ("| a | b |\n|---|---|\n| tea | hot |\n| ice | cold |", "Tea is hot, ice is cold.", "Do not use tables."),
    ("It shipped! It is near!", "It shipped. It is near.", "Do not use exclamation marks."),
    (f"Certainly! {BODY}", BODY, 'Do not start with "Certainly".'),
    (f"Hello there,\n{BODY}", BODY, 'Skip the greeting. Do not start with "Hello".'),
    (f"{BODY}\n\nBest regards,\nSupport", f"{BODY}\n\nCheers,\nSupport", 'Sign off with "Cheers".'),
]  # fmt: skip


@pytest.mark.parametrize(("reply", "edited", "text"), CHECKABLE)
def test_a_change_of_style_gives_a_rule_that_flags_the_reply_and_passes_the_edit(reply, edited, text):
    reading = read_edit(reply, edited)
    checks = infer_checks(text)

    assert (reading.kind, [rule.text for rule in reading.rules]) == ("correction", [text])
    assert reading.rules[0].standing
    assert any(run_check(check, reply) for check in checks)
    assert not any(run_check(check, edited) for check in checks)


@pytest.mark.parametrize(
    ("reply", "edited", "text"),
    [
        (
            f"{BODY} " + "We value your custom and hope that all is well. " * 4,
            BODY,
            "Keep replies short and to the point.",
        ),
        (f"Dear Sam,\n{BODY}", f"Hi Sam,\n{BODY}", 'Greet people with "Hi".'),
        (f"{BODY}\nKind regards", BODY, "Do not add a sign-off."),
    ],
)
def test_a_wish_with_no_sharp_edge_gives_a_rule_and_no_check(reply, edited, text):
    assert [rule.text for rule in read_edit(reply, edited).rules] == [text]
    assert infer_checks(text) == ()


def test_one_edit_can_teach_several_rules():
    rules = read_edit("- Pick a color 🎨\n- Paint the wall", "Pick a colour, then paint the wall.").rules

    assert [(rule.domain, rule.words) for rule in rules] == [
        ("formatting", "Edited the reply: turned a list into prose."),
        ("tone", "Edited the reply: removed the emoji."),
        ("language", 'Edited the reply: changed "color" to "colour".'),
    ]


@pytest.mark.parametrize(
    ("reply", "edited"),
    [
        (BODY, BODY.replace("Friday", "Thursday")),
        ("Ask Ana. Tell Ana it is 14 kg, just 14 kg.", "Ask Eva. Tell Eva it is 41 kg, just 41 kg."),
        ("It takes 3 days, or 5 days by sea.", "It takes 3 weeks, or 5 weeks by sea."),
        ("- a hat\n- dry socks\n- a map", "- a hat\n- wool socks"),
        (f"{BODY}\n- free returns\n- gift wrap", BODY),
        (f"Hi Sam,\n{BODY}", f"Hi Kim,\n{BODY}"),
        ("The user pays. The user leaves.", "The owner pays. The user leaves."),
        ("Send it to Mr Gray today.", "Send it to Mr Grey today."),
        ("We will recieve it, and you recieve a note.", "We will receive it, and you receive a note."),
        ("- red 🎉\n- blue", "Wrong order entirely."),
        (BODY, ""),
        ("Take ibuprofen with food. Keep ibuprofen dry.", "Take paracetamol with food. Keep paracetamol dry."),
        ("Each user signs in. Then the user pays.", "Each member signs in. Then the member pays."),
        (f"<think>\n# Plan\n</think>\n{BODY}", BODY.replace("Friday", "Thursday")),
    ],
)
def test_a_change_of_content_is_a_fix(reply, edited):
    assert read_edit(reply, edited).kind == "fix"


@given(st.text(), st.text())
def test_only_a_correction_has_rules_and_spacing_is_no_edit(reply, edited):
    reading = read_edit(reply, edited)

    assert bool(reading.rules) == (reading.kind == "correction")
    assert read_edit(reply, f" {reply}\n").kind == "none"

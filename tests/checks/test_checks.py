"""Checks pass drafts that obey, name what is broken in those that do not, and mend only what is safe."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hardwon.checks.calls.kinds import CALL_KINDS
from hardwon.checks.conflict import conflicts
from hardwon.checks.kinds import BUILT_IN, register_check, run_check, validate_check
from hardwon.checks.repair import mend
from hardwon.checks.spelling import convert
from hardwon.records.errors import HardwonError, InputError
from hardwon.records.lessons import Check


def check(kind, **args):
    return Check(kind, args)


def no(kind):
    return check(kind, max=0)


def python(code):
    return f"Here it is:\n```python\n{code}\n```\nDone."


BRITISH, AMERICAN = check("spelling", variety="british"), check("spelling", variety="american")

# A check, a draft that obeys it but looks as if it might not, and one that breaks it.
EXAMPLES = [
    (no("bullets"), "**Note** it is -5.\n* * *\n```yaml\n- a\n```\n1. one", "Plan:\n  • pack"),
    (no("numbered_items"), "2024 was long.\n3.5 is more.", "1) pack"),
    (check("list_items", min=2), "- a\n1. b", "- a"),
    (no("headings"), "#1 fan\n```sh\n# note\n```", "Plan\n====\ntext"),
    (no("tables"), "a | b\n---\nc", "| a | b |\n|:--|--:|\n| 1 | 2 |"),
    (no("bold"), "2 ** 3 and __init__ and `**kw**`", "a **big** day"),
    (no("italics"), "2 * 3 * 4, snake_case_name, **bold**", "a *big* day"),
    (check("highlights", min=2), "*a* and **b**", "*a*\n* b"),
    (no("markdown"), "Plain - text, 2 * 3.", "See [this](https://example.com)."),
    (no("code_blocks"), "Run `ls`.", "~~~\nls"),
    (no("links"), "example dot com", "See https://example.com."),
    (check("titles", min=1), "<<Tides>>", "<Tides>"),
    (check("placeholders", min=2), "[name], [town]", "[name], [link](x)"),
    (no("emoji"), "© 2020 → ™ ✓ 5° ★ #1", "Done ✅"),
    (check("emoji", max=2), "👩‍👩‍👧 🇫🇷", "😀😀😀"),
    (no("hashtags"), "# Title, C#, #1, &#39;", "so #blessed"),
    (check("capital_words", max=1), "I saw A BIG dog", "A BIG BAD dog"),
    (no("contractions"), "The dog's bowl, at six o'clock", "It’s here"),
    (no("apologies"), "Write an apology.", "I sincerely apologise."),
    (no("commas"), "Call `f(a, b)` at https://example.com/a,b now", "Well, yes"),
    (no("exclamation_marks"), "a != b ![cat](cat.png)", "Hi!"),
    (no("question_marks"), "https://example.com/?q=1", "Why?"),
    (no("em_dashes"), "Use --force, pages 3–5\n---", "Wait—no"),
    (no("en_dashes"), "3-5", "3–5"),
    (no("semicolons"), "`a; b`", "a; b"),
    (no("colons"), "At 10:30", "Note: no"),
    (no("ellipses"), "Yes. No.", "Well..."),
    (no("parentheses"), "[a](b)", "a (b)"),
    (no("asterisks"), "`*`", "a*"),
    (check("words", max=3), "- well-known — it's true\n```\na b c\n```", "a b c d"),
    (check("words", max=3, per="sentence"), "One two three. Four five.", "One. Two three four five."),
    (check("sentences", max=2), 'Hi Sam,\nDr. Lee paid 3.50, e.g. in cash. He said "Go!" and left.', "A cat. No! Why?"),
    (check("sentences", min=2), "it rains. it pours.", "# Title\nIt rains."),
    (check("paragraphs", min=2, max=2), "# Title\n\na\nb\r\n\r\n---\n\nc", "a\nb"),
    (check("lines", max=2), "a\n\nb", "a\nb\nc"),
    (check("characters", max=3), " abc\n", "abcd"),
    (check("phrase", text="cat", max=0), "A category, `cat`", "The CAT."),
    (check("phrase", text="it's C++", min=1), "It’s\nC++!", "it's C"),
    (check("phrase", text="war", min=2), "Wars follow war", "A warm war"),
    (check("letter", letter="z", min=2), "Zigzag", "Zip"),
    (check("parts", separator="***", min=2, max=2), "a\n***\nb\n***", "a\n\nb"),
    (check("sections", marker="Day", min=2), "Day 1\nDay 2", "Day 1\nDay two"),
    (check("one_of", texts=["yes", "no"]), "No.", "Not known"),
    (check("case", case="lower"), "run `Main` at https://example.com/A", "hi Sam"),
    (check("case", case="upper"), "OK 1", "Ok"),
    (check("starts_with", text="Summary:"), "**Summary:** fine", "A summary: fine"),
    (check("starts_with", text="so", paragraph=2), "a\n\nSo, b", "so\n\nsorry"),
    (check("ends_with", text="Take care"), "Bye. *Take care.*\n", "Take care of it."),
    (check("never_starts_with", text="Sure"), "Surely not", "Sure! Here"),
    (check("never_ends_with", text="Enjoy!"), "Enjoy the view.", "Done. Enjoy!"),
    (check("no_closing_question"), "Why? Because.", "Done. More? 😀"),
    (check("postscript", marker="P.S."), "Bye.\nPS: soon", "Bye. P.P.S. perhaps"),
    (check("quoted"), ' "a" ', 'a "b"'),
    (check("json"), '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    (check("json"), "[" + "9" * 5000 + "]", "[NaN]"),
    (
        BRITISH,
        'The size of the program, a parking meter, Pearl Harbor, `color`, a.color, "my favorite"',
        "Colors fade.",
    ),
    (BRITISH, "Labor Day. Seize the prize, resize it. Humorous, honorary laboratory.", "We organized it"),
    (
        AMERICAN,
        "Promise, advertise, exercise, otherwise, sunrise, analyses, metropolises, a catalogue, Labour Party",
        "I realised",
    ),
    (
        check("language", language="french"),
        "Le chat est sur la table avec the Beatles.",
        "The cat is on the mat with you.",
    ),
    (check("language", language="hindi"), "यह Python में लिखा गया है", "This is written in plain English."),
    (
        check("code_names", of="function", casing="snake_case"),
        python("class A:\n  def setUp(self): ..."),
        "def doIt(): ...",
    ),
    (
        check("code_names", of="method", prefix="m_"),
        python("class A:\n  def __init__(self): ..."),
        "class A:\n def f(s): ...",
    ),
    (check("code_names", of="class", casing="PascalCase"), "class HTTPServer: ...", "class my_server: ..."),
    (check("code_names", of="variable", casing="snake_case"), "LIMIT = 3\nfor _ in x: y = 1", "for myItem in x: ..."),
    (check("code_names", of="argument", suffix="_in"), "def f(self, a_in, *args): ...", "def f(a_in, *, b): ..."),
    (check("code_names", of="attribute", digit=True), "self.a1 = other.b", "self.a = 1"),
    (check("code_names", of="variable", contains="zz"), "```js\nx = 1\n```\n```python\ndef (\n```", python("x = 1")),
    (check("code_definitions", of="function", part="docstring"), 'def f():\n  "Do."', "async def f(): ..."),
    (check("code_definitions", of="function", part="annotations"), "def f(a: int): ...", "def f(a: int, b): ..."),
    (
        check("code_definitions", of="function", part="try", wanted=False),
        "def f(): ...",
        "def f():\n try: 1\n finally: 2",
    ),
    (
        check("code_definitions", of="class", part="decorator", name="final"),
        "@typing.final\nclass A: ...",
        "class A: ...",
    ),
    (check("code_comments", wanted=False), python("x = '# no'"), python("x = 1  # one")),
    (check("code_comments"), "No code here.", python("x = 1")),
    (check("code_import", module="os", wanted=False), "import osmium", "from os.path import join"),
]


@pytest.mark.parametrize(("rule", "obedient", "broken"), EXAMPLES, ids=[row[0].kind for row in EXAMPLES])
def test_a_check_passes_the_obedient_draft_and_flags_the_other(rule, obedient, broken):
    assert run_check(rule, obedient) is None
    assert run_check(rule, broken)


def test_every_kind_has_an_example():
    assert {rule.kind for rule, _, _ in EXAMPLES} == BUILT_IN.keys() - CALL_KINDS.keys()


def test_a_message_says_what_is_broken_and_where():
    assert (
        run_check(no("bullets"), "Plan:\n- pack\n- go") == 'Use no bullet points: the draft has 2 (line 2: "- pack").'
    )
    assert run_check(BRITISH, "A gray day") == 'Use British spelling: write "grey" for "gray" (line 1: "A gray day").'


PAIRS = """color:colour neighborhood:neighbourhood centers:centres traveled:travelled analyze:analyse
emphasize:emphasise organization:organisation apologizing:apologising recognized:recognised prioritize:prioritise
defense:defence customize:customise summarize:summarise optimizer:optimiser standardize:standardise utilize:utilise"""


@pytest.mark.parametrize("pair", PAIRS.split())
def test_spelling_converts_both_ways(pair):
    american, british = pair.split(":")

    assert (convert(american, "british"), convert(british, "american")) == (british, american)
    assert (convert(american, "american"), convert(british, "british")) == (None, None)


@pytest.mark.parametrize(
    ("rule", "draft", "mended"),
    [
        (no("bullets"), "Pack:\n- a hat\n- `sun.py`,\n\n```\n- x\n```", "Pack:\nA hat. `sun.py`.\n\n```\n- x\n```"),
        (no("list_items"), "1. **Mix** well\n2. bake!", "**Mix** well. Bake!"),
        (check("bullets", min=1), "Dr. Lee is in. Knock!", "- Dr. Lee is in.\n- Knock!"),
        (no("emoji"), "🎉 Shipped 🚀🚀. Lunch is here. 🍕\nNice 👏🏽", "Shipped. Lunch is here.\nNice"),
        (no("markdown"), "## Plan\n**Go** *now*\n* a", "Plan\nGo now\n- a"),
        (no("exclamation_marks"), "Wow!! Really?! `a!`", "Wow. Really? `a!`"),
        (no("em_dashes"), "It works — mostly—today.", "It works, mostly, today."),
        (no("semicolons"), "It rained; we left.", "It rained. We left."),
        (no("contractions"), "I'm sure we won't and Don't.", "I am sure we will not and Do not."),
        (check("case", case="lower"), "Run `Main`. Now I wait.", "run `Main`. now i wait."),
        (BRITISH, "Color the center `color`.", "Colour the centre `color`."),
        (check("ends_with", text="Bye."), "Done.\n", "Done.\n\nBye."),
        (check("starts_with", text="Note:"), "Done.", "Note:\n\nDone."),
        (check("never_starts_with", text="Sure"), "Sure, it works.", "It works."),
        (check("json"), 'Here:\n```json\n{"a": 1}\n```', '{"a": 1}'),
        (check("quoted"), "Hi", '"Hi"'),
        (check("case", case="upper"), "It's ready.", "IT'S READY."),
        (no("bold"), "It is **x**, or y**2.", "It is x, or y**2."),
        (no("bullets"), "- npm install\n- wait", "npm install. Wait."),
        (no("headings"), "<think>\n# Plan\n</think>\n# Done", "<think>\n# Plan\n</think>\nDone"),
        # These would lose or change meaning, or have nothing to mend.
        (no("bold"), "Use x**2 + y**2.", None),
        (no("emoji"), "Nuts ❌, rice ✅", None),
        (no("emoji"), "Rating: ⭐⭐⭐", None),
        (no("emoji"), "🐕 Allowed\n🐈 Banned", None),
        (no("emoji"), "Safe to eat. ❌", None),
        (no("emoji"), "React with 🎉", None),
        (check("case", case="lower"), "Your password is Xk7PqZ.", None),
        (check("case", case="lower"), "Your password:\nSunshine", None),
        (check("case", case="lower"), "It needs 5 MB.", None),
        (check("case", case="lower"), "Ask the Polish team.", None),
        (check("case", case="upper"), "Take 5 mg.", None),
        (check("case", case="upper"), "Your password is sunshine.", None),
        (no("exclamation_marks"), "5! is 120.", None),
        (no("exclamation_marks"), "There are n! ways.", None),
        (no("exclamation_marks"), "Your password is Sunshine!", None),
        (no("exclamation_marks"), 'Print "Hello! Bye" twice.', None),
        (no("em_dashes"), "Open Monday—Friday.", None),
        (no("em_dashes"), "Run git checkout -- file.", None),
        (no("bullets"), "+ fast\n- cheap", None),
        (no("bullets"), "- fruit\n  - figs\n- nuts", None),
        (no("bullets"), "  12\n- 5", None),
        (no("list_items"), "1. Mix\n2. Bake\nRepeat step 2.", None),
        (no("list_items"), "12. Exit\n40. Bridge", None),
        (no("markdown"), "Call _private_ now.", None),
        (BRITISH, "Set background-color to red.", None),
        (check("never_starts_with", text="No"), "No, take it with food.", None),
        (check("json"), '```json\n{"a": 1}\n```\nPrices exclude tax.', None),
        (check("phrase", text="ibuprofen", max=0, instead="paracetamol"), "Avoid ibuprofen with that.", None),
        (no("commas"), "Let's eat, Gran", None),
        (check("words", max=1), "Do not", None),
        (no("emoji"), "I ❤️ rain", None),
        (no("emoji"), "👍", None),
        (no("emoji"), "| a | ✅ |", None),
        (no("contractions"), "It's gone", None),
        (check("never_starts_with", text="Sure"), "Sure footing matters.", None),
        (check("phrase", text="user", max=0, instead="owner"), "Ask a user.", None),
        (check("bullets", max=1), "- a\n- b", None),
        (check("bullets", min=1), "1. Mix\n2. Bake", None),
        (check("case", case="lower"), '{"userId": 1}', None),
        (BRITISH, "def paint(color):\n    return color", None),
        (no("bold"), "Plain", None),
        (no("headings"), "# debug: true\nport: 80", None),
        (no("headings"), "# rm -rf build\nmake all", None),
        (no("bullets"), "steps:\n- build\n- test", None),
        (no("headings"), "# Settings\nDEBUG=1", None),
    ],
)
def test_a_repair_keeps_the_meaning_or_is_not_made(rule, draft, mended):
    assert mend(rule, draft) == mended


@pytest.mark.parametrize(
    "reasoning", ["<think>\n# Plan\n</think>\n", " <THINKING>\n# Plan\n</THINKING>", "# Plan\n</think>\n\n"]
)
def test_reasoning_is_not_checked(reasoning):
    assert run_check(no("headings"), f"{reasoning}It is 4.") is None
    assert run_check(no("headings"), f"{reasoning}# It is 4.")
    assert run_check(no("headings"), "# Tags\nClose it with `</think>`, after <think>.")


LITERALS = [
    "5!",
    "-5",
    "3.50",
    "1,200",
    "x**2",
    "2*3*4",
    "10:30",
    "3—5",
    "Xk7PqZ",
    "userId",
    "snake_case",
    "__init__",
    "MAX_SIZE",
    "a.color",
    "--color",
    "v1.2.3",
    "src/**/*.py",
    "color.py",
    "`Color!`",
    "`**kw**`",
    "https://example.com/Color_a_?q=1",
    "Ana@Example.com",
    "1️⃣",
    "5mg",
]
WORDS = ["The", "color", "is", "**big**", "*so*", "fine!", "don't", "🎉", "—", "go; it", "ends.", "\n-", "\n#", "Sure,"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS) | st.sampled_from(LITERALS), min_size=1, max_size=8))
def test_a_repair_keeps_every_number_code_span_address_and_identifier(parts):
    draft = " ".join(parts)
    for rule in [*(rule for rule, _, _ in EXAMPLES), no("list_items"), no("highlights"), check("bullets", min=1)]:
        if (mended := mend(rule, draft)) is not None:
            kept = iter(piece.strip('".,') for piece in mended.split())
            assert all(part in kept for part in parts if part in LITERALS), (rule, mended)


PIECES = [
    "- ",
    "1. ",
    "# ",
    "\n",
    "\r\n",
    "**",
    "*",
    "`",
    "```",
    "color",
    "İß",
    "😀",
    "!",
    "—",
    " ",
    '"',
    "don't",
    "; it",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join))
def test_a_mended_draft_obeys_and_keeps_its_code(text):
    block = "```\n- Color! **x** 😀\n```"
    for rule, _, _ in EXAMPLES:
        mended = mend(rule, f"{block}\n{text}")
        assert mended is None or (run_check(rule, mended) is None and block in mended)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (no("bullets"), check("bullets", min=1), True),
        (no("list_items"), check("numbered_items", min=1), True),
        (no("markdown"), check("tables", min=1), True),
        (check("words", max=50), check("words", min=100), True),
        (BRITISH, AMERICAN, True),
        (check("phrase", text="sorry", max=0), check("starts_with", text="Sorry for the wait"), True),
        (no("exclamation_marks"), check("ends_with", text="Bye!"), True),
        (check("ends_with", text="Bye"), check("ends_with", text="Cheers"), True),
        (check("ends_with", text="Bye"), check("never_ends_with", text="bye"), True),
        (check("ends_with", text="More?"), check("no_closing_question"), True),
        (check("json"), check("bullets", min=1), True),
        (check("code_names", of="class", prefix="a"), check("code_names", of="class", prefix="b"), True),
        (check("code_comments"), check("code_comments", wanted=False), True),
        (no("bullets"), check("list_items", min=1), False),
        (check("words", max=50), check("words", max=100), False),
        (check("words", max=20, per="sentence"), check("words", min=100), False),
        (check("phrase", text="a", max=0), check("phrase", text="b", min=1), False),
        (check("code_names", of="class", prefix="a"), check("code_names", of="class", suffix="b"), False),
        (check("unregistered"), no("bullets"), False),
    ],
)
def test_opposite_demands_conflict_in_either_order(first, second, expected):
    assert conflicts(first, second) is conflicts(second, first) is expected


@pytest.mark.parametrize(
    "bad",
    [
        check("regex", pattern=".*"),
        check("words"),
        check("words", max=-1),
        check("words", max=True),
        check("words", min=3, max=2),
        check("words", max=1, of="class"),
        check("phrase", max=0),
        check("phrase", text=" ", max=0),
        check("spelling", variety=["british"]),
        check("json", strict=True),
        check("code_names", of="class"),
        Check("words", None),
    ],
    ids=repr,
)
def test_an_unusable_check_is_refused_by_name(bad):
    with pytest.raises(InputError, match=bad.kind):
        validate_check(bad)
    with pytest.raises(HardwonError, match=bad.kind):
        run_check(bad, "text")


def test_an_operator_can_register_a_kind():
    register_check("cites", lambda draft, *, mark: None if mark in draft else f"Cite a {mark} number.")

    assert run_check(check("cites", mark="REF-"), "See REF-1") is None
    assert run_check(check("cites", mark="REF-"), "See above") == "Cite a REF- number."
    with pytest.raises(InputError, match="mark"):
        validate_check(check("cites"))
    with pytest.raises(InputError, match="built-in"):
        register_check("words", lambda draft: None)


@pytest.mark.parametrize("test", [lambda draft: 1 / 0, lambda draft: False])
def test_a_faulty_registered_check_is_reported_and_never_passes_a_draft(test):
    register_check("faulty", test)

    with pytest.raises(HardwonError, match="faulty"):
        run_check(check("faulty"), "text")

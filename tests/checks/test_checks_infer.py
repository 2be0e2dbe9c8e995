"""Rules in people's own words get the check that they mean, or none. The examples are model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon
from hardwon.checks.conflict import conflicts
from hardwon.checks.infer import infer_checks
from hardwon.checks.kinds import run_check, validate_check
from hardwon.records.lessons import Check


def no(*kinds):
    return [Check(kind, {"max": 0}) for kind in kinds]


def one(kind, **args):
    return [Check(kind, args)]


def never_say(*texts):
    return [Check("phrase", {"text": text, "max": 0}) for text in texts]


MEANINGS = [
    (no("bullets"), [
        "stop using bullet points", "no more bullets pls",
        "NO BULLET POINTS!!!", "Can you stop with the bullet points?",
        "I don't want bullet points in your answers", "dont use bullets", "Enough with the bullets.",
        "For the last time, no bullet points", "Write in prose, not bullet points.", "I prefer prose to bullet points",
        "Please don't format your answers as bulleted lists anymore", "I told you not to use bullets",
        "Bullet points are annoying", "When you reply, never use bullets", "I'd rather you didn't use bullet points",
        "That was hard to read. From now on, skip the bullet points.", "Use paragraphs instead of bullet points",
        "Why do you keep using bullets? Never use bullets.", "no bullet points ever again", "Avoid bullet-point lists.",
        "I'm sick of all these bullet points", "No bullets. Tables are fine.",
        "I don't like it when you use bullet points", "Do NOT use **bullet points**", "Avoid: bullet points.",
        "I'd appreciate it if you didn't use bullets",
    ]),
    (no("emoji"), [
        "I hate emoji", "no emojis, they look silly in a work chat", "Lose the emojis please", "I can't stand emojis",
        "The user dislikes emoji.", "Never use emoji, even if I do", "Keep replies emoji-free", "No jargon or emoji",
        "No emoji, and use bullets when listing steps", "you can drop the emojis", "Emoji are not allowed",
        "Don't put emojis in your replies to me", "quit it with the emojis", "No emoji, especially in emails",
    ]),
    (no("list_items"), ["prose, not lists", "Always answer in prose", "no lists, just paragraphs"]),
    (no("emoji", "bullets", "headings"), ["No emoji, bullets or headings.", "no emoji, no bullets, no headers"]),
    (no("em_dashes"), ["Never use em dashes", "stop using em-dashes", 'Do not use "—"', "no em dashes (—) please"]),
    (no("exclamation_marks"), ["Cut out the exclamation marks", "no exclamation points!"]),
    (no("markdown"), ["plain text only", "Don't use markdown formatting"]),
    (no("tables"), ["Don't use markdown tables"]),
    (no("bold"), ["stop bolding things", "No bold text."]),
    (no("apologies"), ["Stop apologizing", "never apologise"]),
    (one("bullets", min=1), [
        "Always use bullet points", "No, use bullets", "bullets please", "I prefer bullet points",
    ]),
    (no("tables") + one("bullets", min=1), ["Don't use tables, use bullets", "no tables, just bullets"]),
    (one("numbered_items", min=1) + no("bullets"), ["Use numbered lists, not bullet points."]),
    (one("words", max=99), ["keep it under 100 words", "Too long! Answers should be less than a hundred words."]),
    (one("words", max=50), [
        "50 words max", "Never write more than fifty words", "Limit your replies to 50 words", "word limit: 50",
        "Don't exceed 50 words", "Answer in 50 words or less", "no more than 50 words per reply", "max 50 words pls",
    ]),
    (one("words", min=200, max=300), ["Write between 200 and 300 words", "Replies should be 200-300 words long"]),
    (one("sentences", max=2), ["Answer in two sentences", "Keep answers to 2 sentences", "two sentences tops"]),
    (one("sentences", max=1), ["Reply in a single sentence", "Give me one-sentence answers"]),
    (one("words", max=19, per="sentence"), ["Keep sentences under 20 words", "Each sentence must be under 20 words"]),
    (one("sentences", max=3, per="paragraph"), ["At most three sentences per paragraph"]),
    (one("characters", max=280), ["Stay within 280 characters"]),
    (one("bullets", max=5), ["No more than five bullet points", "Don't use more than 5 bullets"]),
    (one("emoji", max=1), ["At most one emoji per message"]),
    (never_say("delve"), [
        "don't say 'delve'", "Stop using the word delve", "never use “delve” again", "stop saying delve",
        'I hate the word "delve".', 'The word "delve" is banned',
    ]),
    (never_say("synergy", "circle back"), [
        'Avoid words like "synergy" and "circle back"', "No 'synergy' or 'circle back'",
    ]),
    (never_say("no commas"), ['Never say "no commas"']),
    (never_say("buddy"), ['Don\'t call me "buddy"', "stop calling me buddy"]),
    (one("phrase", text="user", max=0, instead="member"), [
        'Say "member" instead of "user".', "say member, not user", "Replace 'user' with 'member'",
        'Instead of "user", say "member"',
    ]),
    (one("phrase", text="Terms apply", min=1), ['Always include the phrase "Terms apply"']),
    (one("phrase", text="Cheers", min=1), ['Sign off with "Cheers".']),
    (one("ends_with", text="Anything else?"), [
        'Always end with "Anything else?"', "End every reply with 'Anything else?'",
    ]),
    (one("starts_with", text="Summary:"), ['Start your answers with "Summary:"']),
    (one("never_starts_with", text="Certainly"), [
        'Never start a reply with "Certainly"', 'stop opening with "Certainly"',
    ]),
    (one("spelling", variety="british"), [
        "Use British spelling", "UK English please", "British spelling, not American", "no American spellings",
        "I prefer British English", "Use British rather than American spelling", "Always write in British English.",
        "We use British spelling here", "please use British spelling (colour, not color)",
    ]),
    (one("spelling", variety="american"), ["Stick to US spelling", "Stop using British spellings"]),
    (one("case", case="lower"), [
        "all lowercase please", "Never use capital letters", "write everything in lower case",
    ]),
    (one("case", case="upper"), ["Reply in ALL CAPS"]),
    (one("no_closing_question"), ["Stop ending every reply with a question", "Don't end with a question"]),
    (one("json"), ["Always respond in JSON", "JSON only", "Return valid JSON and nothing else"]),
    (one("language", language="french"), ["Always answer in French", "Reply to me in French, not English"]),
    (one("code_names", of="function", casing="snake_case"), [
        "Function names should be snake_case", "Use snake_case for functions, not camelCase",
    ]),
    (one("code_names", of="class", casing="PascalCase"), ["Name each class in camel case, like our other classes"]),
    (one("code_names", of="variable", casing="camelCase") + one("code_names", of="class", casing="PascalCase"), [
        "Use camelCase for variables and PascalCase for classes",
    ]),
    (one("code_names", of="argument", prefix="in_"), ["Prefix parameter names with in_"]),
    (one("code_names", of="class", suffix="Model"), ['Class names must end with "Model"']),
    (one("code_definitions", of="function", part="docstring"), ["Every function needs a docstring"]),
    (one("code_comments", wanted=False), ["Don't put comments in the code"]),
    (one("code_import", module="pickle", wanted=False) + one("forbid_code", module="pickle"), [(
        "Never import the pickle module"
    )]),
]  # fmt: skip

UNCHECKABLE = [
    # permissions and withdrawals
    "bullets are fine now", "You can use emoji again", "I don't mind bullet points", "You don't have to use bullets",
    "Don't stop using emoji", "Forget what I said about no bullets", "I never said no emoji", "I used to hate tables",
    "No need to keep it under 100 words", "Feel free to use tables",
    "Never skip the headings", "Don't always use bullets",
    "stop avoiding bullet points", "You no longer need to use British spelling", "Don't just use bullet points",
    # conditions
    "No bullet points unless I ask", "Use numbered lists when listing steps", "No emoji. Unless I use one first.",
    "If it's a quick question, keep it under 50 words", "Avoid tables, except for numbers", "Usually answer in French",
    "No bullets, but they're fine for recipes", "No bullets. For recipes, bullets are fine.", "Use emoji sparingly",
    "Keep it under 50 words, but go longer for reports", "When I write in German, reply in German",
    "No bullets. Use bullets when I ask for steps.", "If I ask for a poem, write a short one with no commas",
    # a genre or a part
    "No emoji in commit messages", "For Slack, use no headings", "Keep subject lines under 50 characters",
    "Titles should be lowercase", "Start with a one-sentence summary",
    'End emails with "Thanks"', "Use bold for warnings",
    "Add a summary of at most 50 words", "In emails:\n- no emoji\n- no bullets", "Write SQL keywords in uppercase",
    "Use a table to compare options", "Prefix private methods with an underscore",
    "Use camelCase for JavaScript variables",
    "Always add a summary table to reports", "Give the answer in one sentence first, then the details",
    "Don't use emoji with clients", "Summaries: under 50 words",
    "No emoji at the end", "Don't start sentences with 'And'",
    "Write the subject line in lowercase", "Use British spelling for UK customers", "No bullets in lists of two items",
    "Why so long? Keep emails under 50 words.", "Give me a table when comparing things", "Don't call me tomorrow",
    # degree
    "Don't use so many bullet points", "fewer emoji please", "Keep it short", "About 100 words", "Don't overuse bold",
    "Use bullets or a table", "Stop writing in all caps", 'Don\'t say "very" so often',
    # other senses and plain talk
    "No Oxford commas", "Avoid bold claims", "Don't add a table of contents", "Don't book a table", "No comma splices",
    "My essay is under 500 words", "Your answer had no headings", "Why are there no bullet points?", "I live in the US",
    "Avoid lists, use tuples", "Remove commas from numbers", "Capitalize every word", "Suggest names starting with 'A'",
    "Never mention competitors", "Quote prices in euros", "I am learning French", "I don't like long waiting lists",
    "What is the difference between British English and American English?", "I avoid books with more than 5 characters",
    "I like movies in French", "I prefer restaurants with tables outside", 'I hate "Friends"', "", "   ",
]  # fmt: skip


@pytest.mark.parametrize(("text", "expected"), [(text, checks) for checks, texts in MEANINGS for text in texts])
def test_a_rule_gets_the_check_that_it_means(text, expected):
    assert sorted(infer_checks(text), key=repr) == sorted(expected, key=repr)


@pytest.mark.parametrize("text", UNCHECKABLE)
def test_a_rule_that_an_obedient_draft_might_seem_to_break_gets_no_check(text):
    assert infer_checks(text) == ()


def test_a_whole_prompt_gives_up_each_of_its_rules():
    prompt = (
        'Write a toast for a lighthouse keeper in at least 80 words. Mention the word "fog" at least twice and '
        "do not use the words storm and wreck. Include exactly 2 bullet points, and finish the toast with "
        '"To calm seas!" Add nothing after it.'
    )

    assert infer_checks(prompt) == (
        Check("words", {"min": 80}),
        Check("phrase", {"text": "fog", "min": 2}),
        *never_say("storm", "wreck"),
        Check("bullets", {"min": 2, "max": 2}),
        Check("ends_with", {"text": "To calm seas!"}),
    )


@pytest.mark.parametrize("text", ["No emoji in blog posts", "When writing blog posts, never use emoji"])
def test_a_rule_for_one_context_is_checkable_where_it_is_served(text):
    assert infer_checks(text, context="blog") == tuple(no("emoji"))
    assert infer_checks(text, context="email") == ()


VOCABULARY = sorted({word for _, texts in MEANINGS for text in texts for word in text.split()})


@given(st.lists(st.sampled_from(VOCABULARY) | st.text(max_size=4), max_size=14).map(" ".join), st.text(max_size=80))
def test_whatever_is_inferred_can_be_stored_run_and_obeyed(text, draft):
    checks = infer_checks(text)

    for check in checks:
        validate_check(check)
        assert json.loads(json.dumps(check.args)) == check.args
        assert run_check(check, draft) != ""
        assert not any(conflicts(check, other) for other in checks)


@pytest.mark.parametrize(
    ("rule", "kinds"),
    [
        ("Stop using bullet points in emails until Friday", ["bullets"]),
        ("No emoji for the next two weeks, please", ["emoji"]),
        ("Never use sudo until the end of the month", ["forbid_command"]),
        ("No bullet points until I say so", []),
    ],
)
def test_a_rule_that_lapses_by_itself_is_checked_until_then(rule, kinds):
    with Hardwon(":memory:", embedder=None) as hardwon:
        assert [it.kind for it in hardwon.agent().teach(rule).lesson.checks] == kinds

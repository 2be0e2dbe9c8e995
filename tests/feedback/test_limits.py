from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from hardwon.feedback.reader import describe_rule

ZONE = ZoneInfo("Europe/Lisbon")
WEDNESDAY = datetime(2026, 2, 11, 9, 30, tzinfo=ZONE)


def describe(text):
    return describe_rule(text, now=WEDNESDAY)


@pytest.mark.parametrize(
    ("text", "context"),
    [
        ("In blog posts, never use bullet points", "blog posts"),
        ("Use a formal tone for emails", "emails"),
        ("When writing release notes, lead with the fixes", "release notes"),
        ("No emoji in my client emails", "client emails"),
        ("No emoji in your replies", None),
        ("No bullet points except in reports", None),
        ("No emoji, not even in tweets", None),
        ("Be formal in emails and reports", None),
        ("Use bullets in reports but prose in emails", None),
        ("Always ask for the email address", None),
        ("Always ask for an invoice", None),
        ('Never say "in this report" or "for emails"', None),
        ("I don't waste money on ads", None),
        ("I dislike cliffhangers in stories", None),
    ],
)
def test_a_rule_has_a_context_only_when_plainly_limited_to_one_kind_of_work(text, context):
    assert describe(text).context == context


@pytest.mark.parametrize(
    ("text", "end"),
    [
        ("Reply in French until Friday", (2026, 2, 14)),
        ("Reply in French until Wednesday", (2026, 2, 19)),
        ("Reply in French until tomorrow", (2026, 2, 13)),
        ("No meetings this week", (2026, 2, 16)),
        ("Keep it short for today", (2026, 2, 12)),
        ("No emoji until 3 March", (2026, 3, 4)),
        ("No emoji until March 3rd", (2026, 3, 4)),
        ("No emoji until the 5th of January", (2027, 1, 6)),
        ("No emoji until 2026-07-01", (2026, 7, 2)),
        ("No emoji until June", (2026, 6, 1)),
        ("No emoji until the end of June", (2026, 7, 1)),
        ("No emoji until the end of the month", (2026, 3, 1)),
        ("No travel for the rest of the quarter", (2026, 4, 1)),
        ("No calls for the next twenty-one days", (2026, 3, 4, 9, 30)),
        ("Don't write to me for a couple of weeks", (2026, 2, 25, 9, 30)),
        ("No calls tomorrow", (2026, 2, 13)),
        ("No calls this weekend", (2026, 2, 16)),
        ("No calls next week", (2026, 2, 23)),
        ("No calls next Friday", (2026, 2, 21)),
        ("No emoji for the next two weeks", (2026, 2, 25, 9, 30)),
    ],
)
def test_a_rule_lapses_after_the_time_that_it_names(text, end):
    assert describe(text).until == datetime(*end, tzinfo=ZONE)


@pytest.mark.parametrize(
    "text",
    [
        "Always wait until Friday to send invoices",
        "For the third time this week, no emoji",
        "Starting this week, reply in French",
        "From today, reply in French",
        "No emoji until 31 February",
        "Don't close a ticket until the customer confirms",
        "Our office hours are Monday through Friday",
        'Never write "until Friday"',
        "Always show the sales for this month",
        "Always include the forecast for the next 3 days",
        "Always tell me what is due today",
        "Always tell me what is due tomorrow",
        "Starting tomorrow, reply in French",
        "Keep the logs for two weeks",
    ],
)
def test_a_time_that_is_not_the_rules_end_leaves_it_in_force(text):
    assert describe(text).until is None

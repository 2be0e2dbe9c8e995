import pytest

pytestmark = pytest.mark.only_on("sqlite")


def test_the_example_shows_learning_and_leaves_a_database_that_answers(cli, examples):
    result = cli("replay", examples / "tickets.csv", "--json").json

    assert (result["rows"], result["test_accuracy"], result["warnings"]) == (282, None, [])
    assert result["curve"][-1]["accuracy"] > result["curve"][0]["accuracy"] + 0.25
    assert ("payouts", "billing") in [(it["expected"], it["suggested"]) for it in result["mistakes"]]
    assert cli("ask", "I can't remember my password", "--json").json["answer"] == "sign-in"


def test_the_example_chat_log_shows_all_three_findings(cli, examples):
    out = cli("replay", examples / "chats.jsonl").out

    assert "1, 4, 9" in out.partition("had to repeat")[2]
    assert "You can now organize" in out.partition("would have caught")[2]


def test_findings_go_to_stdout_and_progress_to_stderr_with_users_text_kept_as_text(cli, table):
    rows = [("Lost my \x1b[2Jcard", ("[bold]a", "b")[turn % 2]) for turn in range(6)]

    ran = cli("replay", table(rows), "--agent", "my desk")

    assert "Learning: 6 of 6" in ran.err
    assert "Accuracy: 0.0%" in ran.out
    assert "[bold]a" in ran.out
    assert "\x1b" not in ran.out
    assert "--agent 'my desk'" in ran.out


@pytest.mark.parametrize(("name", "start"), [("curve.png", b"\x89PNG"), ("curve.SVG", b"<?xml")])
def test_the_curve_is_drawn_in_the_format_named(cli, table, tmp_path, name, start):
    assert cli("replay", table([("Lost my card", "card")]), "--plot", name).code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("last_row", "options", "message"),
    [
        (("b", "x", "", "ivo"), ["--expected", "team"], "Its columns are: 'text', 'label', 'date', 'who'"),
        (("b" * 250_001, "x", "", "ivo"), [], "line 3, column 'text' has 250,001 characters"),
        (("b", "x", "01/02/2025", "ivo"), [], "--day-first or --month-first"),
        (("b", "x", "", ""), ["--user-column", "who"], "line 3, column 'who' is empty"),
        (("b", "x", "", "ivo"), ["--test", "missing.csv"], "Cannot read missing.csv"),
        (("b", "x", "", "ivo"), ["--plot", "curve.gif"], ".png or .svg"),
        (("b", "x", "", "ivo"), ["--plot", "nowhere/curve.png"], "a folder that exists"),
        (("b", "x", "", "ivo"), ["--limit", "0"], "at least 1"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_database(cli, db, table, last_row, options, message):
    ran = cli("replay", table([("a", "x", "", "una"), last_row], ("text", "label", "date", "who")), *options)

    assert (ran.code, ran.out, ran.err.count("\n"), db.exists()) == (1, "", 1, False)
    assert message in ran.err

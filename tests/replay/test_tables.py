from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Hardwon, InputError
from hardwon.replay import ReplayOptions, load, replay, scores
from hardwon.replay.scores import Guess

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")


def run(agent, file, progress=None, **options):
    return replay(agent._env, file, ReplayOptions(**options), progress=progress)


def tasks_of(agent):
    return sorted(episode.task for episode in agent.episodes.list(all_users=True))


def test_a_replay_suggests_what_live_tasks_would_have_been_told(hw, table, tickets):
    live, right = hw.agent("live"), 0
    for task, answer in tickets[:30]:
        episode = live.begin(task)
        right += bool(episode.briefing.suggestion and episode.briefing.suggestion.answer == answer)
        episode.outcome(expected=answer)

    result = run(hw.agent("replayed"), table(tickets[:30]))

    assert 0 < result.accuracy == right / 30 < 1


def test_a_row_is_answered_before_it_is_learned_and_repeated_rows_each_count(agent, table):
    result = run(agent, table([("Lost my card", "card")] * 4))

    assert (result.rows, result.accuracy, len(tasks_of(agent))) == (4, 0.75, 4)


@both_databases
def test_running_again_learns_nothing_and_reports_the_same(agent, table, tickets):
    rows = tickets[:20] + tickets[:3]
    first = run(agent, table(rows))

    again = run(agent, table(rows[::-1], name="renamed.csv"), shuffle=5)

    assert again == replace(first, already_learned=23)
    assert len(tasks_of(agent)) == 23


def test_a_larger_limit_or_a_longer_file_adds_only_the_new_rows(agent, table, tickets):
    rows = tickets[:8] * 2
    run(agent, table(rows), limit=5, shuffle=1)
    run(agent, table(rows), limit=11, shuffle=2)
    run(agent, table(rows))

    result = run(agent, table(rows + tickets[6:10]))

    assert result.already_learned == 16
    assert tasks_of(agent) == sorted(task for task, _ in rows + tickets[6:10])


@both_databases
def test_an_interrupted_replay_goes_on_where_it_stopped(hw, table, tickets):
    def interrupt(stage, done, total):
        if done == 10:
            raise KeyboardInterrupt

    file = table(tickets[:80])
    with pytest.raises(KeyboardInterrupt):
        run(hw.agent("stopped"), file, interrupt)

    resumed, whole = run(hw.agent("stopped"), file), run(hw.agent("whole"), file)

    assert (resumed.already_learned, resumed.curve) == (10, whole.curve)


def test_a_test_file_is_scored_but_not_learned(agent, table):
    learned = [("My card was stolen", "card"), ("Forgot my password", "login")]
    test = [("Someone stole my card", "card"), ("Reset my password", "login"), ("Bake me a cake", "bakery")]

    result = run(agent, table(learned), test=table(test, name="test.csv"))

    assert (result.test_rows, result.test_accuracy, len(tasks_of(agent))) == (3, 2 / 3, 2)
    assert "never replayed, such as 'bakery'" in result.warnings[0]


@both_databases
def test_a_users_rows_train_everyones_suggestion_but_show_no_text(hw, agent, table):
    rows = [("My card was stolen", "card", "una"), ("Forgot my password", "login", "ivo")]
    run(agent, table(rows, ("text", "label", "who")), user_column="who")

    briefing = agent.brief("Someone stole my card", user="ivo")
    assert briefing.suggestion.answer == "card"
    assert "was stolen" not in briefing.text
    hw.erase(user="una")
    assert agent.brief("Someone stole my card", user="ivo").suggestion.answer == "login"


def test_one_users_replay_stays_with_that_user(agent, table):
    run(agent, table([("My card was stolen", "card")]), user="una")

    assert agent.brief("Stolen card", user="una").suggestion.answer == "card"
    assert agent.brief("Stolen card").suggestion is None


@both_databases
def test_rows_go_oldest_first_and_keep_their_time_and_id(agent, table):
    rows = [("T-2", "Where is my parcel?", "new team", "14/03/2025"), ("T-1", "Where is my parcel?", "old", "2/3/2025")]
    run(agent, table(rows, ("Ticket ID", "Description", "Team", "Created at")))

    [episode] = agent.episodes.list(ref="T-1")
    assert episode.at == datetime(2025, 3, 2, tzinfo=UTC)
    assert agent.brief("Where is my parcel?").suggestion.answer == "new team"


def test_the_answer_replayed_last_wins_but_a_rerun_undoes_no_correction(agent, table):
    task = "I was charged twice"
    for answer in ("billing", "fraud", "billing", "fraud"):
        run(agent, table([(task, answer)]))
        assert agent.brief(task).suggestion.answer == answer
    assert len(tasks_of(agent)) == 2

    agent.begin(task).outcome(expected="refunds")
    run(agent, table([(task, "billing")]))
    assert agent.brief(task).suggestion.answer == "refunds"


def test_an_older_file_does_not_override_a_later_answer(agent, table):
    for answer, day in (("fraud", "2025-06-01"), ("billing", "2025-01-01")):
        run(agent, table([("I was charged twice", answer, day)], ("text", "label", "date")))

    assert agent.brief("I was charged twice").suggestion.answer == "fraud"


def test_spellings_of_an_answer_are_one_answer(agent, table):
    rows = [("Charged twice", "billing"), ("A double charge", "Billing."), ("Wrong invoice", "ｂｉｌｌｉｎｇ")]

    assert run(agent, table(rows)).accuracy == 2 / 3
    assert {agent.brief(task).suggestion.answer for task, _ in rows} == {"billing"}


def test_a_replay_works_with_no_embedder(table):
    with Hardwon(":memory:", embedder=None) as hw:
        assert run(hw.agent(), table([("stolen card", "card"), ("card was stolen", "card")])).accuracy == 0.5


def test_misleading_files_are_warned_of(table, tickets):
    def warnings(rows, **options):
        return " ".join(load(table(rows), ReplayOptions(**options)).warnings)

    grouped = sorted(tickets, key=lambda row: row[1])
    assert "--shuffle" in warnings(grouped)
    assert warnings(grouped, shuffle=1) == warnings(tickets) == warnings([(task, "one") for task, _ in tickets]) == ""
    assert "left out lines 3, 4, with no task or no answer" in warnings([("a", "x"), ("b", ""), ("", "x")])
    assert "Few answers occur twice" in warnings([(task, task) for task, _ in tickets])
    with pytest.raises(InputError, match="'T-1000', and that column looks like ids"):
        warnings([(f"T-{number}", "x") for number in range(1000, 1005)])
    assert "also replayed" in warnings(tickets, test=table(tickets[:5], name="test.csv"))


@pytest.mark.parametrize("ids", ["ticket", "nr"])
@pytest.mark.parametrize("said", ["My card was stolen", "我的卡被偷了"])
def test_tasks_under_an_unusual_name_are_found_if_one_column_holds_sentences(table, ids, said):
    rows = [(f"T-{number}", said, "Lost and found", "card", "Called them back twice") for number in range(1000, 1005)]
    header, options = (ids, "Anliegen", "customer", "Ziel", "Notiz"), ReplayOptions(expected="Ziel")

    plan = load(table([row[:4] for row in rows], header[:4]), options)

    assert (plan.columns["task"], plan.tasks[0].task) == ("Anliegen", said)
    with pytest.raises(InputError, match=r"'Anliegen'.*'Notiz'"):
        load(table(rows, header), options)


@pytest.mark.parametrize(
    "options", [{"limit": 0}, {"limit": "5"}, {"shuffle": True}, {"user": ""}, {"user": "una", "user_column": "who"}]
)
def test_senseless_options_are_refused(options):
    with pytest.raises(InputError):
        ReplayOptions(**options)


def guesses(*groups):
    return [Guess("task", "a", answer, confidence) for count, answer, confidence in groups for _ in range(count)]


def test_the_unattended_share_is_the_most_that_one_threshold_allows():
    found = scores.unattended(guesses((38, "a", 0.9), (2, "b", 0.8), (5, "a", 0.5), (5, "b", 0.5), (50, None, 0)))
    assert (found.share, found.confidence, found.precision) == (0.4, 0.8, 0.95)
    assert scores.unattended(guesses((5, "a", 0.9), (50, "b", 0.1))).share == 0


def test_only_mistakes_that_recur_are_listed():
    found = scores.recurring_mistakes(guesses((9, "a", 1), (1, "b", 1), (2, "c", 1), (3, "d", 1), (2, None, 0)))
    assert [(mistake.suggested, mistake.count) for mistake in found] == [("d", 3), ("c", 2)]


@given(st.lists(st.sampled_from("ab"), min_size=1, max_size=400))
def test_the_curve_covers_every_row_once(answers):
    curve = scores.curve(guesses(*((1, answer, 1) for answer in answers)))
    starts = [0, *(point.rows for point in curve)]
    right = sum((point.rows - start) * point.accuracy for start, point in zip(starts, curve, strict=False))
    assert (curve[-1].rows, round(right)) == (len(answers), answers.count("a"))

import json
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import pytest

from hardwon import Hardwon, NotFoundError
from hardwon.improve.report import as_html, capability_scores, kept_report, kept_reports
from tests.improve.history import BROKEN, INVOICES, misroute_breakages, record
from tests.traces import stored_bytes

pytestmark = pytest.mark.only_on("sqlite")
both_databases = pytest.mark.only_on("sqlite", "postgresql")

START = datetime(2026, 3, 2, tzinfo=UTC)
SECRET = "quillfrost"


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@both_databases
def test_figures_go_by_when_things_happened_and_carry_their_episodes(agent):
    def on(day, **options):
        return record(agent, f"Task {day}", begin={"at": START + timedelta(days=day)}, **options).id

    last = on(2, success=True, cost=0.5, metadata={"satisfaction": 5, "minutes": 3})
    first = on(0, score=0.2, cost=0.1, metadata={"satisfaction": 2, "minutes": 1})
    on(1, success=True, metadata={"satisfaction": "great", "minutes": True, "graded_by": ["?"]})
    on(1)

    report = agent.report()

    assert (report.episodes, report.successes, report.overall.success.count) == (4, 2, 3)
    overall = report.overall
    assert (overall.satisfaction.value, overall.minutes.value, overall.cost.value) == (3.5, 2, 0.3)
    assert overall.cost.episodes == (last, first)
    assert [(it.label, it.figures.episodes, it.figures.success.value) for it in report.periods] == [
        ("2026-03-02", 1, 0),
        ("2026-03-03", 2, 1),
        ("2026-03-04", 1, 1),
    ]


def test_a_long_history_is_shown_by_weeks_and_a_replayed_one_by_runs(hw):
    for day in range(40):
        record(hw.agent("long"), f"Task {day}", begin={"at": START + timedelta(days=day)}, success=True)
        record(hw.agent("quick"), f"Task {day}", begin={"at": START}, success=day >= 20)

    assert [it.label for it in hw.agent("long").report().periods][:2] == ["week of 2026-03-02", "week of 2026-03-09"]
    assert [it.figures.success.value for it in hw.agent("quick").report().periods] == [0, 0, 1, 1]


def test_reruns_of_the_same_tasks_do_not_narrow_the_interval(hw):
    for name, runs in (("once", 1), ("often", 5)):
        for task in range(8 * runs):
            record(hw.agent(name), f"Task {task % 8}", success=task % 2 == 0)

    assert hw.agent("often").report().overall.success.interval == hw.agent("once").report().overall.success.interval


@both_databases
def test_each_workflow_version_has_its_own_figures(agent):
    for version, satisfaction in ((1, 2), (2, 5)):
        agent.workflows.save("refunds", f"1. Step {version}")
        for task in range(3):
            outcome = {"success": version + task > 1, "metadata": {"satisfaction": satisfaction}}
            record(agent, f"Task {task}", begin={"workflow": "refunds"}, cost=version, **outcome)

    shown = [(it.status, it.figures) for it in agent.report().versions]

    assert [(status, it.success.value, it.satisfaction.value) for status, it in shown] == [
        (it.status, it.success, it.satisfaction) for it in agent.workflows.results("refunds")
    ]
    assert [it.cost.value for _, it in shown] == [1, 2]


def test_capabilities_come_from_outcomes_and_judged_ones_are_marked(agent):
    assert capability_scores(agent._env) == ()
    for number in range(20):
        tags = {"capabilities": ["problem_solving", *["Code generation"] * (number % 2)], "skills": ["recursion"]}
        graded = {"graded_by": "tests" if number % 2 else "judge"}
        record(agent, f"Problem {number}", begin={"metadata": tags}, success=number >= 8, metadata=graded)
    record(agent, "Its grading failed", begin={"metadata": {"capabilities": ["error handling"], "skills": 7}})

    scores = {it.name: it for it in capability_scores(agent._env)}

    assert {name: (it.score.value, it.score.count, it.judged) for name, it in scores.items()} == {
        "problem solving": (0.6, 20, 10),
        "code generation": (0.6, 10, 0),
        "error handling": (None, 0, 0),
        "learning efficiency": (0.8, 20, 10),
        "recursion": (0.6, 20, 10),
    }
    assert scores["problem solving"].score.interval == pytest.approx((0.387, 0.781), abs=0.001)
    assert [run.value for run in scores["recursion"].trend] == [0, 0.4, 1, 1]
    assert 0 < scores["learning efficiency"].score.interval[0] < 0.8


@both_databases
def test_it_names_lessons_that_hurt_and_corrections_that_were_repeated(agent):
    lesson = agent.lessons.propose("Mention the weather.", standing=True)
    for number in range(300):
        episode = agent.begin(f"Task {number}")
        episode.outcome(success=not episode.briefing.lessons)
        if agent.lessons.get(lesson.id).status == "retired":
            break
    corrected = [record(agent, "Write a note", user="una") for _ in range(3)]
    for episode in corrected:
        episode.feedback("From now on never use bullet points")

    report = agent.report()

    assert [(it.text, it.effect) for it in report.lessons] == [(lesson.text, agent.lessons.effect(lesson.id))]
    assert report.lessons[0].effect.finding == "hurts"
    assert [(it.repeats, it.episodes) for it in report.repeated] == [(2, (corrected[2].id, corrected[1].id))]
    assert agent.report(user="ivo").repeated == ()


@both_databases
def test_a_users_report_shows_nobody_else_and_only_they_can_read_it_back(agent):
    misroute_breakages(agent, user="ivo")
    record(agent, "Hello", user="una", success=True)

    everyone, hers = agent.report(), agent.report(user="una")

    assert (everyone.episodes, hers.episodes) == (37, 1)
    assert "cracked" not in repr(hers)
    assert [it.id for it in kept_reports(agent._env, user="una")] == [hers.id]
    with pytest.raises(NotFoundError):
        kept_report(agent._env, everyone.id, user="una")


@both_databases
def test_a_kept_report_reads_back_the_same_until_a_user_is_erased(hw, agent, db):
    for task in INVOICES:
        record(agent, task, "billing", user="ivo", expected="billing")
    for task in BROKEN[:5]:
        options = {"begin": {"metadata": {"skills": [SECRET]}}, "expected": f"{SECRET} desk"}
        episode = record(agent, f"{SECRET} {SECRET}s {task[:12]}", f"No {SECRET}", user="una", **options)
        episode.feedback(f"From now on always sign off with {SECRET}")
    report = agent.report()
    agent.report(user="una")
    assert agent.report(keep=False).id is None
    assert kept_report(agent._env, report.id) == report
    found = report.weak_areas
    assert all(SECRET in repr(part) for part in (found.themes[0].name, found.confusions, report.repeated))
    assert report.capabilities[-1].name == SECRET

    hw.erase(user="una")

    assert SECRET.encode() not in stored_bytes(db)
    after = kept_report(agent._env, report.id)
    assert (after.overall, after.weak_areas.themes[0].name) == (report.overall, "(erased)")
    assert after.weak_areas.themes[0].contrasts == found.themes[0].contrasts
    assert kept_reports(agent._env, user="una") == []


def test_the_page_has_charts_and_tables_and_keeps_text_as_text(hw):
    attack = '</td><script src="https://example.com/x.js"></script><img src=x onerror=alert(1)>'
    agent = hw.agent(attack)
    agent.workflows.save(attack, "1. Answer")
    for number in range(24):
        begin = {"workflow": attack, "metadata": {"capabilities": [attack]}}
        record(agent, f"{attack} {number}", attack, begin=begin, success=number > 5, expected=attack + "!")

    page = Page(as_html(agent.report()))

    assert {"svg", "table"} <= page.tags
    assert not page.tags & {"script", "img"}
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]
    assert attack in page.text
    assert "18 of 24 episodes succeeded" in page.text


def test_the_command_prints_writes_and_lists_reports(agent, cli, db):
    misroute_breakages(agent)
    record(agent, "\x1b[2J[bold]cracked and broken", "\x1b[2Jshipping", success=False)
    options = ("--agent", "support")

    shown = cli("report", *options)
    made = cli("report", *options, "--json", "--html", "report.html").json

    assert "24 of 37 episodes succeeded" in shown.out
    assert "\x1b" not in shown.out
    assert (made["episodes"], made["successes"]) == (37, 24)
    assert "warranty" in (db.parent / "report.html").read_text()
    assert cli("report", made["id"], *options, "--json").json == made
    assert cli("report", *options, "--no-keep", "--json").json["id"] is None
    assert len(cli("reports", *options, "--json").json) == 2
    assert "is the database" in cli("report", *options, "--html", db).err
    assert "cannot be written" in cli("report", *options, "--html", "missing/report.html").err


def test_an_empty_store_gives_an_empty_report_and_no_file(cli, db):
    assert "No episodes yet" in cli("report").out
    assert json.loads(cli("report", "--json", "--html", "empty.html").out)["episodes"] == 0
    assert not db.exists()

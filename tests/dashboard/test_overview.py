import html
import re
from datetime import UTC, datetime, timedelta

import pytest

from hardwon import Hardwon
from hardwon.runtime import Runtime, Tool, ToolCall
from tests.dashboard.browsing import words
from tests.dashboard.scenes import replied

MARKUP = "<img src=x onerror=alert(1)>"
START = datetime(2025, 3, 3, tzinfo=UTC)
sqlite = pytest.mark.only_on("sqlite")


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


@pytest.fixture
def history(agent):
    """Eight weeks. Broken kettles go wrong, and the stock check with them, until a lesson in the middle."""
    for number in range(56):
        if number == 28:
            agent.teach(f"Send {MARKUP} to the warranty team.")
        kettle = number % 4 != 0
        task = f"My kettle is broken {MARKUP} {number}" if kettle and number < 28 else f"Send my bill {number}"
        metadata = {"capabilities": ["routing"], "skills": [MARKUP]}
        episode = agent.begin(task, user=["una", "ivo"][number % 2], metadata=metadata, at=START + timedelta(number))
        if right := "kettle" not in task:
            episode.step("check_stock")
        episode.finish("billing", cost=0.01 + number / 1_000)
        episode.outcome(expected="billing" if right else MARKUP, metadata={"satisfaction": 5 if right else 2})
        if number in (1, 3, 5):
            episode.feedback("Stop using bullet points.")
    agent.begin("Not judged yet", at=START + timedelta(55))
    return agent


def figure_links(response):
    found = re.findall(r'<a href="/dashboard(/overview/episodes[^"]*)">(.*?)</a>', response.text, re.DOTALL)
    return [(html.unescape(url), " ".join(re.sub("<[^>]*>", " ", text).split())) for url, text in found]


def listed(web, url):
    """Over all its pages."""
    response = web.get(url)
    ids = re.findall(r"/episodes/(epi_\w+)", response.text)
    more = re.search(r'rel="next" href="/dashboard([^"]*)"', response.text)
    return ids + (listed(web, html.unescape(more[1])) if more else [])


def test_the_overview_says_what_the_report_says_and_each_figure_leads_to_its_episodes(history, web):
    web, report = web(), history.report(keep=False)
    page, weak = web.get(), web.get("/overview/weak-areas")

    assert "Yes. It got 100% right in the latest 28 episodes, up from 25% in the 28 before." in words(page)
    assert f"Went right {report.overall.success.value:.0%} in 56 episodes" in words(page)
    assert f"Satisfaction {report.overall.satisfaction.value:.1f} out of 5 in 56 episodes" in words(page)
    assert f"Cost of an episode ${report.overall.cost.value:.4f} in 56 episodes" in words(page)
    assert "Stop using bullet points. Repeated twice by ivo" in words(page)
    assert f"Said billing when {MARKUP} was right Not seen in the latest 28 results 21 episodes" in words(weak)
    assert report.weak_areas.themes[0].name in words(weak)
    assert "The tool Check stock was not called" in words(weak)
    assert MARKUP not in page.text + weak.text

    links = {re.sub(r"epi_\w+", "", url): (url, text) for url, text in figure_links(page) + figure_links(weak)}
    kinds = {"success", "satisfaction", "cost", "repeated", "capability", "skill", "theme", "confusion", "step"}
    assert {re.search(r"figure=(\w+)", url)[1] for url in links} == kinds
    for url, text in [*links.values(), *figure_links(page)[:3]]:
        count, ids = int(re.search(r"(\d+)(?![\d%])", text.replace("twice", "2"))[1]), listed(web, url)
        assert len(ids) == len(set(ids)) == count, url
    second_week = next(url for url, text in figure_links(page) if "10 Mar 2025" in text)
    assert listed(web, second_week) == list(report.periods[1].figures.success.episodes)
    assert len(listed(web, f"{second_week}&badly=1")) == 7 - report.periods[1].figures.successes


@sqlite
def test_a_correction_repeated_within_one_episode_says_how_many_episodes_it_leads_to(agent, web):
    episode, web = replied(agent, user="una"), web()
    for message in (
        "Stop using bullet points.",
        "No bullet points!",
        "Never use bullet points.",
        "Don't use bullet points",
    ):
        episode.feedback(message)

    url, text = figure_links(web.get())[-1]

    assert (text, listed(web, url)) == ("Repeated 3 times in 1 episode", [episode.id])


@sqlite
def test_a_workflow_versions_count_leads_to_as_many_episodes(agent, web):
    agent.workflows.save("refunds", "1. Look.")
    judged, _ = (replied(agent, user="una", workflow="refunds") for _ in range(2))
    judged.outcome(success=True)
    operator, page = web(), "/workflows/versions?name=refunds"

    link = re.search(r'href="/dashboard([^"]*)">1 live episode<', operator.get(page).text)[1]

    assert listed(operator, html.unescape(link)) == [judged.id]
    assert "in 1 live episode, of all users." in words(web("read").get(page))


@sqlite
def test_it_says_when_there_is_too_little_to_go_on(agent, web):
    web = web()
    assert "Nothing has been recorded yet" in words(web.get())
    agent.teach("Quote prices in euros.")
    assert "There is no telling yet. It has no episodes." in words(web.get())
    episodes = [agent.begin(f"Task {number}") for number in range(3)]
    assert "Its episodes do not say whether they went right." in words(web.get())
    for number, episode in enumerate(episodes):
        episode.outcome(success=number > 0)

    assert "It is too early to say. Only 3 episodes have a result" in words(web.get())
    assert "1–3 67% 21% to 94% 3" in words(web.get())


@sqlite
def test_it_says_what_needs_the_operator(agent, web):
    def refund() -> None:
        """Pay back."""

    agent.teach("Quote prices in euros.")
    assert "Nothing in this agent’s inbox needs you." in words(web().get())
    Runtime(agent, lambda context: ToolCall("refund"), tools=[Tool(refund, approval=True)]).send("Pay me", user="una")
    agent.workflows.propose("refunds", "1. Refuse.", pending=True)

    assert "Needs you: 1 action to approve, 1 workflow version." in words(web().get())


@sqlite
def test_keys_reach_as_far_as_they_do_for_the_report(hw, agent, web):
    for user, task in [("una", "Una's parcel"), ("ivo", "Ivo's boat"), ("ivo", "Ivo's sail")]:
        agent.begin(task, user=user).outcome(success=user == "una")
    hw.agent("sales").begin("A lead").outcome(success=True)
    everyones = figure_links(web().get(agent=agent.name))[1][0]
    una = web(user="una")

    assert "Went right 100% in 1 episode" in words(una.get(agent=agent.name))
    assert "Ivo" not in una.get("/overview/episodes", agent=agent.name).text
    assert (una.get(everyones).status_code, una.get(user="ivo").status_code) == (404, 403)
    assert web(agent="sales").get(agent=agent.name).status_code == 403
    for visitor in (web("read"), web("agent")):
        assert "The figures are for operators" in words(visitor.get())
        assert {visitor.get(path).status_code for path in (everyones, "/overview/weak-areas")} == {403}


def test_an_address_that_was_tampered_with_is_refused_plainly(agent, web):
    agent.begin("A task").outcome(success=True)
    web = web()
    asked = ["figure=wages", "page=0", "figure=cost&through=%00", "first=%00", "figure=theme&name=x", "page=9"]
    assert [web.get(f"/overview/episodes?{it}").status_code for it in asked] == [422, 422, 422, 404, 404, 200]


@sqlite
def test_the_charts_are_drawn_and_all_of_it_works_by_keyboard_and_on_a_phone(history, server, open_tab):
    for tab in (open_tab(server, phone=True, dark=True), open_tab(server)):
        page = tab.go()
        page.get_by_text("was right").wait_for()
        assert page.locator(".plot canvas").count() == page.locator(".chart table").count() == 3
        page.locator(".chart summary").first.focus()
        page.keyboard.press("Enter")
        assert tab.barriers() == []

    page.keyboard.press("Tab")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert page.locator("#summary").inner_text().startswith("7 episodes with a result. Went right: 29%")
    assert tab.barriers() == []

    plot = tab.go().locator(".tall .u-over")
    with page.expect_navigation():
        plot.click(position={"x": plot.bounding_box()["width"] - 20, "y": 20})
    assert page.locator("#summary").inner_text().startswith("7 episodes with a result. Went right: 100%")

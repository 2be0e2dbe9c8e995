"""Teach, tidy and correct in Chromium, and act from pages that are out of date."""

import csv
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from hardwon import Check
from hardwon.store.schema.core import feedback, lessons
from tests.dashboard.browsing import enter, press, tab_to, words
from tests.dashboard.scenes import crowd, replied

pytestmark = pytest.mark.only_on("sqlite")


def texts(agent, **view):
    return [it.text for it in agent.lessons.list(**view)]


def test_an_opposite_rule_is_shown_with_what_it_would_flag_and_replaces_the_one_chosen(agent, tab):
    agent.teach("Go into as much depth as you can"), agent.teach("Quote prices in euros")
    replied(agent, "Explain", "Word " * 60, user="una"), replied(agent, "Greet", "Hello")
    page = tab.go("/lessons")

    tab_to(page, "Teach a lesson")
    page.keyboard.type("Use at most 50 words")
    enter(page, "Teach…")
    expect(page.get_by_role("checkbox", name="At most 50 words")).to_be_checked()
    expect(page.locator(".flagged")).to_contain_text("1 of the latest 2 episodes")
    assert len(agent.lessons.list()) == 2
    page.locator(".entry", has_text="as much depth").get_by_label("Replace this one").check()
    enter(page, "Save the lesson")

    expect(page.locator(".notice.good")).to_contain_text("It replaces: “Go into as much depth as you can”")
    assert texts(agent) == ["Use at most 50 words", "Quote prices in euros"]


def test_a_complaint_is_neither_praise_nor_a_lesson_until_a_rule_is_written(agent, tab):
    episode = replied(agent, user="una")
    page = tab.go(f"/episodes/{episode.id}")

    page.get_by_label("What should be different?").fill("Great, another wall of useless text.")
    press(page, "Correct…")
    expect(page.get_by_label("The lesson")).to_have_value("")
    press(page, "Only record the complaint")
    assert ([it.kind for it in episode.feedback_given()], texts(agent, user="una")) == (["fix"], [])
    page.get_by_role("link", name="Teach it as a rule").click()
    expect(page.get_by_label("The lesson")).to_have_value("Great, another wall of useless text.")
    expect(page.get_by_label("Only for the user")).to_have_value("una")
    page.get_by_label("The lesson").fill("Keep replies short")
    page.get_by_label("Add a check").fill("No more than 80 words")
    press(page, "Look again")
    press(page, "Save the lesson")

    expect(page.locator("#feedback")).to_contain_text("New lesson for una")
    (lesson,) = agent.lessons.list(user="una")
    assert (lesson.text, lesson.user, lesson.checks) == ("Keep replies short", "una", (Check("words", {"max": 80}),))


def test_each_rule_of_a_correction_is_shown_and_all_are_saved_once_as_one_change(agent, web):
    episode, visitor = replied(agent, user="una"), web()
    shown = visitor.send(
        visitor.get(f"/episodes/{episode.id}"), "/correction", message="Never use bullet points. Always sign as Sam."
    )
    assert agent.changes(all_users=True) == []

    for _ in range(2):
        visitor.send(shown, "/teach", do="save")

    assert texts(agent, user="una") == ["Always sign as Sam.", "Never use bullet points."]
    assert ([len(it.rules) for it in episode.feedback_given()], len(agent.changes(all_users=True))) == ([2], 1)


def test_a_key_that_cannot_teach_sees_the_rule_before_its_correction_is_saved(agent, web):
    episode, visitor = replied(agent, user="una"), web("agent", user="una")

    shown = visitor.send(visitor.get(f"/episodes/{episode.id}"), "/correction", message="Stop using bullet points")
    assert ("Check No bullet points" in words(shown), texts(agent, user="una")) == (True, [])
    visitor.send(shown, "/feedback")

    assert [(it.text, it.origin) for it in agent.lessons.list(user="una")] == [("Stop using bullet points", "user")]


@pytest.mark.parametrize(
    "field",
    [{"check": '["words", {"min": "x"}]'}, {"check": "[1"}, {"last_day": "soon"}, {"also": "Be nice"}, {"for": "a\0"}],
)
def test_a_field_that_makes_no_sense_is_refused_and_the_words_stay(agent, web, field):
    answer = web().teach("Sign as Sam", **field)

    assert (answer.status_code, "Sign as Sam</textarea>" in answer.text, agent.changes()) == (422, True, [])


def test_whom_a_lesson_is_for_is_changed_by_an_operator_of_everyone_alone(agent, web):
    lesson = agent.teach("Sign as Sam", user="una").lesson

    def give_to_ivo(visitor):
        shown = visitor.send(visitor.get("/teach", edit=lesson.id, user="una"), "/teach", **{"for": "ivo"})
        return visitor.send(shown, "/teach", do="save")

    refused = give_to_ivo(web(user="una"))
    assert (refused.status_code, "Sign as Sam</textarea>" in refused.text) == (403, True)
    assert "Saved. It replaces an earlier lesson." in words(give_to_ivo(web()))
    assert [it.user for it in agent.lessons.list(all_users=True)] == ["ivo"]


def test_an_edit_saves_what_its_form_shows(agent, tab):
    end = datetime(2999, 3, 10, tzinfo=UTC)
    lesson = agent.teach("No emoji in emails", until=end).lesson
    page = tab.go(f"/teach?edit={lesson.id}")

    expect(page.get_by_label("Last day")).to_have_value("2999-03-09")
    page.get_by_label("The lesson").fill("Never use emoji")
    press(page, "Save the lesson")
    expect(page.get_by_label("Only for the kind of work")).to_have_value("")
    page.get_by_role("checkbox", name="No emoji").uncheck()
    press(page, "Save the lesson")

    expect(page.locator(".facts")).to_contain_text("9 Mar 2999")
    assert [(it.text, it.context, it.until, it.checks) for it in agent.lessons.list()] == [
        ("Never use emoji", None, end, ())
    ]


def test_a_name_typed_with_a_space_is_the_same_user_or_workflow(agent, tab):
    replied(agent, user="una"), agent.workflows.save("refunds", "1. Look.")
    tab.expect_status(422)
    page = tab.go("/teach")

    page.get_by_label("The lesson").fill("Sign as Sam")
    page.get_by_label("Only for the user").fill("una\u00a0 ")
    press(page, "See how it is understood")
    press(page, "Save the lesson")
    tab.go("/workflows").get_by_text("New workflow…").click()
    page.get_by_label("Name").fill("refunds ")
    page.get_by_label("Steps").fill("1. Pay.")
    press(page, "Save and make it live")

    expect(page.get_by_role("alert")).to_contain_text("already a workflow")
    assert [it.user for it in agent.lessons.list(all_users=True)] == ["una"]
    expect(tab.go("/episodes?whose=una%20").locator(".lead")).to_have_count(1)
    expect(tab.go("/users/one?name=una%20").locator("#lessons")).to_contain_text("Sign as Sam")


def test_of_two_tabs_that_settle_a_conflict_the_second_is_refused(agent, tab):
    agent.teach("Send the weekly report to Sales."), agent.teach("Send the weekly report to Legal.")
    tab.expect_status(409)
    page = tab.go("/inbox")
    # A tab that has lost its connection does not see the card settle.
    page.route("**/inbox?*", lambda route: None if "hx-request" in route.request.headers else route.continue_())
    agent.lessons.retire(agent.lessons.list()[1].id)

    press(page.locator(".well", has_text="Legal"), "Retire this one")

    expect(page.get_by_role("alert")).to_contain_text("“Send the weekly report to Sales.” has been retired since")
    assert texts(agent) == ["Send the weekly report to Legal."]


def test_a_stale_rollback_is_refused_and_a_version_that_cannot_go_live_is_not_offered(agent, tab):
    agent.workflows.save("refunds", "One."), agent.workflows.save("refunds", "Two.")
    agent.workflows.propose("refunds", "Three.", pending=True)
    tab.expect_status(409)
    page = tab.go("/workflows/versions?name=refunds")
    agent.workflows.save("refunds", "Four.")

    page.get_by_text("Roll back to version 1…").click()
    press(page, "Roll back")

    expect(page.get_by_role("alert")).to_contain_text("Version 2 is now replaced, and version 4 is live")
    assert agent.workflows.get("refunds").version == 4
    for address in ("/inbox", "/workflows/versions?name=refunds&version=3"):
        expect(tab.go(address).locator("main")).to_contain_text("Version 4 has gone live since this was written")
        expect(page.get_by_role("button", name="Make it live")).to_have_count(0)


def test_other_stale_forms_are_refused_and_keep_what_was_typed(agent, web):
    lesson, episode, visitor = agent.teach("Sign as Sam").lesson, replied(agent), web()
    (fact,) = agent.observe("I live in Graz.", user="una").facts
    forms = [
        (visitor.get("/teach", edit=lesson.id), "/teach", {"context": "quokka", "do": "save"}),
        (visitor.get(f"/lessons/{lesson.id}"), "/retire", {"reason": "quokka"}),
        (visitor.get(f"/episodes/{episode.id}"), "/answer", {"expected": "quokka"}),
        (visitor.get("/users/one", name="una"), "/correct", {"text": "quokka"}),
    ]
    agent.lessons.edit(lesson.id, text="Sign as Jo"), episode.outcome(expected="Hello")
    agent.memories.update(fact.id, user="una", text="I live in Linz.")

    for page, action, typed in forms:
        answer = visitor.send(page, action, **typed)

        assert (answer.status_code, "was out of date" in answer.text, "quokka" in answer.text) == (409, True, True)


def test_lessons_are_selected_confirmed_and_moved_on_a_phone_and_one_undo_takes_it_back(agent, server, open_tab):
    for user, wish in [("una", "Answer in French"), ("ivo", "use emoji")]:
        agent.observe(f"For now, {wish}", user=user, session="s")
    tab = open_tab(server, phone=True)
    page = tab.go("/lessons?only=unconfirmed")

    page.get_by_label("Select all").check()
    press(page, "Confirm")
    expect(page.locator(".notice.good")).to_contain_text("Made to last: 2 lessons.")
    tab_to(tab.go("/lessons"), "For now, use emoji")
    page.keyboard.press("Space")
    page.get_by_text("Move…").click()
    page.get_by_label("The name of").fill("una")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert len(agent.lessons.list(user="una")) == 2
    press(page, "Undo")

    assert sorted(it.user for it in agent.lessons.list(all_users=True)) == ["ivo", "una"]


@pytest.mark.only_on("sqlite", "postgresql")
def test_each_view_lists_its_lessons(agent, web):
    agent.teach("Send the weekly report to Sales."), agent.teach("Send the weekly report to Legal.")
    agent.observe("Answer in French for this conversation", user="ivo", session="s")
    junk, kept = (replied(agent, user=user).feedback("Never use emoji").lesson for user in ("una", "ada"))
    (said := replied(agent, "Send the weekly report", user="una")).feedback("commit please")
    replied(agent, user="ada").outcome(True)
    agent.teach("Sign as Sam", user="bo")
    as_an_earlier_reader_left_it(agent, junk, said), as_an_earlier_reader_left_it(agent, kept, None)
    visitor = web()

    def listed(view):
        page = visitor.get("/lessons.csv", only=view).content.decode("utf-8-sig")
        return sorted((it["lesson"].split()[0], it["user"]) for it in csv.DictReader(page.splitlines()))

    assert listed("unconfirmed") == [("Answer", "ivo")]
    assert listed("conflicting") == [("Send", ""), ("Send", "")]
    assert listed("unserved") == [("Sign", "bo")]
    assert listed("doubted") == [("commit", "una")]


def as_an_earlier_reader_left_it(agent, lesson, episode):
    with agent._env.database.write() as connection:
        values = {"confidence": None}
        if episode:
            values |= {"text": "commit please", "words": "commit please", "episodes": [episode.id]}
            receipt = {"action": "added", "reason": "", "lesson": lesson.id, "change": None}
            connection.execute(feedback.update().where(feedback.c.episode == episode.id), {"rules": [receipt]})
        connection.execute(lessons.update().where(lessons.c.id == lesson.id), values)


def test_a_user_sees_the_words_behind_each_fact_and_corrects_or_forgets_it(agent, server, open_tab):
    agent.observe("I live in Graz. I work night shifts as a nurse. Never book trains before nine.", user="una")
    page = open_tab(server, "agent", user="una", phone=True).go("/users")
    graz = page.locator("#facts li", has_text="Graz")

    expect(graz).to_contain_text("They said: “I live in Graz.”")
    expect(page.locator("#lessons")).to_contain_text("They said: “Never book trains before nine.”")
    graz.get_by_text("Correct…").click()
    graz.get_by_label("What is true").fill("I live in Linz.")
    press(graz, "Save")
    press(page.locator("#facts li", has_text="nurse"), "Forget")

    briefing = agent.brief("Find me a dentist", user="una").text
    assert ["Linz" in briefing, "Graz" in briefing, "nurse" in briefing] == [True, False, False]
    press(page, "Undo")
    expect(page.locator("#facts li")).to_have_count(2)


def test_a_search_finds_words_of_the_reply_and_the_correction_without_their_accents(agent, tab):
    replied(agent, "Book a table", "Café Müller at eight").feedback("That was the wrong Tromsø branch")
    replied(agent, "Book a taxi", "Done")
    page = tab.go("/episodes")

    page.get_by_label("Words in the task, reply").fill("cafe MULLER tromso book")
    press(page, "Search")

    expect(page.locator(".lead")).to_have_text(["Book a table"])


def test_the_download_of_users_counts_past_ninety_nine(agent, tab):
    crowd(agent, 120, user="una")
    page = tab.go("/users")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()

    assert [it["episodes"] for it in csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())] == [
        "120"
    ]

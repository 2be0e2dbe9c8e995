"""Every page, over HTTP, on both databases."""

import csv
import html
import io
import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardwon import Check, Hardwon
from hardwon.api.internal.check_wording import check_in_words
from hardwon.checks.kinds import BUILT_IN
from hardwon.evals.cases import read_cases
from hardwon.records.episodes import BROKE
from hardwon.records.identity import now
from hardwon.records.listings import EpisodeFilter
from hardwon.records.pages import Paging
from hardwon.runtime import Approvals
from hardwon.server.dashboard.diffs import side_by_side
from hardwon.store.queries.listings import episodes
from hardwon.store.tables import approvals
from tests.dashboard.browsing import words
from tests.dashboard.scenes import MARKUP, Till, everything, hand_over, replied, tried

one_database = pytest.mark.only_on("sqlite")
AN_ID = re.compile(r"\b[a-z]{3}_[0-9a-f]{23}")


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def leads(response):
    return [html.unescape(it) for it in re.findall(r'class="lead"[^>]*><bdi>([^<]*)', response.text)]


def cells(response):
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def test_every_page_shows_markup_as_text_and_no_id(agent, web):
    pages, visitor = everything(agent, MARKUP), web()

    for page in pages:
        answer = visitor.get(page)

        assert answer.status_code == 200, page
        assert "script-src 'self';" in answer.headers["content-security-policy"]
        assert "<img src=x" not in answer.text, page
        assert "<script>" not in answer.text, page
        assert "<img src=x" in words(answer), page
        assert not AN_ID.search(words(answer)), page


def test_every_list_of_an_empty_database_says_so(web):
    visitor = web()

    assert "Teach a first lesson" in words(visitor.get("/episodes"))
    for page in ("/inbox", "/lessons", "/workflows", "/changes", "/users"):
        assert 'class="empty"' in visitor.get(page).text, page
    assert [cells(visitor.get(f"/{it}.csv")) for it in ("episodes", "lessons", "changes", "users")] == [[]] * 4


def test_each_filter_finds_its_episodes(agent, web):
    day = datetime(2025, 3, 1, 12, tzinfo=UTC)
    agent.workflows.save("refunds", "1. Look.")
    first = replied(agent, "Élan one", at=day, user="una")
    lesson = first.feedback("Stop using bullet points").lesson
    second = replied(agent, "two", at=day + timedelta(1), user="una", workflow="refunds")
    second.feedback("Stop using bullet points")
    second.outcome(success=False, metadata={"satisfaction": 2})
    third = agent.begin("three", at=day + timedelta(2))
    third.outcome(score=0.9)
    expected = {
        "q=ONE élan": "Élan one",
        "since=2025-03-02": "three two",
        "until=2025-03-02": "two Élan one",
        "since=2025-03-02T13:00:00%2B01:00&until=2025-03-02T12:00:00Z": "two",
        "outcome=success": "three",
        "outcome=failure": "two",
        "outcome=judged": "three two",
        "outcome=unjudged&q=&since=": "Élan one",
        "corrected=1": "two Élan one",
        "rated=1": "two",
        "workflow=refunds&version=1": "two",
        "workflow=refunds&version=2": "",
        f"lesson={lesson.id}": "two",
        f"taught={lesson.id}": "two Élan one",
        f"id={first.id}&id={third.id}": "three Élan one",
        f"id={first.id}&id={third.id}&since=2025-03-02": "three",
        "whose=una": "two Élan one",
        "user=ivo": "three",
        f"user=ivo&id={first.id}": "",
        "user=ivo&whose=una": "",
    }
    visitor = web()

    assert {query: " ".join(leads(visitor.get(f"/episodes?{query}"))) for query in expected} == expected


def test_paging_meets_every_match_once_however_short_the_search(agent):
    moment = datetime(2025, 3, 1, tzinfo=UTC)
    made = [
        agent.begin(
            "rare" if n % 9 == 0 else "usual", user=(None, "una", "ivo")[n % 4 % 3], at=moment + timedelta(n % 5)
        )
        for n in range(60)
    ]
    for user, query, size, examine in [
        (None, None, 7, 9),
        (None, "rare", 2, 5),
        ("una", "rare", 3, 3),
        ("una", None, 5, 5),
    ]:
        scope, found, after = agent._env.scope(user, all_users=user is None), [], None
        with agent._env.database.read() as connection:
            while after or not found:
                found.append(episodes.find(connection, scope, EpisodeFilter(q=query), Paging(after, size, examine)))
                after = found[-1].next

        matches = [it for it in made if scope.sees(it.user) and query in (None, it.task)]
        assert [it.id for part in found for it in part.items] == [
            it.id for it in sorted(matches, key=lambda it: (it.at, it.id), reverse=True)
        ]


def test_users_are_listed_once_each_from_every_kind_of_record(agent, web):
    names = [f"u{n:02}" for n in range(22)]
    agent.memories.add_many({"text": f"Fact {n}", "user": name} for name in [*names, None] for n in range(2))
    replied(agent, user="u03")
    replied(agent, user="Zoë")
    agent.lessons.edit(agent.teach("Sign as Sam", user="v").lesson.id, user="v", text="Sign as Samuel")
    visitor = web()

    assert leads(visitor.get("/users")) + leads(visitor.get("/users", after="u18")) == ["Zoë", *names, "v"]
    assert leads(visitor.get("/users", q="u2")) == ["u20", "u21"]
    assert leads(visitor.get("/users", q="u03")) == ["u03"]
    assert "1 episode · 0 lessons · 2 memories" in words(visitor.get("/users/one", name="u03"))
    assert "0 episodes · 1 lesson · 0 memories" in words(visitor.get("/users", q="v"))


def test_lessons_are_found_by_words_status_origin_and_scope(agent, web):
    agent.teach("Quote prices in euros")
    agent.teach("Wish people a happy new year", until=datetime(2020, 1, 9, tzinfo=UTC))
    agent.lessons.retire(agent.teach("Sign as Sam").lesson.id)
    replied(agent, user="una").feedback("Stop using bullet points")
    visitor = web()

    def found(**query):
        return [it.split()[0] for it in leads(visitor.get("/lessons", **query))]

    assert found() == ["Stop", "Quote"]
    assert found(q="EUROS") == found(agent_wide=1) == found(user="ivo") == ["Quote"]
    assert found(origin="user") == found(whose="una") == ["Stop"]
    assert found(status="retired") == ["Sign"]
    assert "Lapsed" in words(visitor.get("/lessons", status="all", q="happy"))


def test_a_lessons_page_shows_the_effect_that_the_library_measures(agent, web):
    lesson = agent.lessons.propose("Ask for the error code first", standing=True)
    # All begin before any ends, so that probation cannot be over before each side has ten.
    for episode in [agent.begin("It broke") for _ in range(70)]:
        episode.outcome(success=bool(episode.briefing.lessons))
    effect = agent.lessons.effect(lesson.id)

    said = words(web().get(f"/lessons/{lesson.id}"))

    assert f"+100 points (likely range {effect.interval[0] * 100:+.0f} to +100)" in said
    assert f"With the lesson {effect.served} 100% Without it {effect.withheld} 0%" in said


def test_a_decision_is_made_once_and_the_page_says_that_nothing_has_run(agent, web):
    till, visitor = Till(agent), web()
    path = f"/approvals/{till.ask(7).id}"

    assert "Approved, not yet carried out" in words(visitor.post(f"{path}/approve"))
    late = visitor.post(f"{path}/decline", reason="The parcel was fine")
    assert late.status_code == 409
    assert "This call was already approved" in words(late)
    assert "You typed The parcel was fine" in words(late)
    assert till.paid == []
    till.runtime.resume_all()
    assert till.paid == ["7"]
    assert "not yet carried out" not in words(visitor.get("/inbox"))


@one_database
def test_an_approval_spells_out_characters_that_would_disguise_its_arguments(agent, web):
    Till(agent).ask("1\u202e00")

    assert "order 1‹U+202E›00" in words(web().get("/inbox"))


def test_a_long_queue_is_counted_and_paged(agent, web):
    items = [hand_over(agent, f"Question {number}?") for number in range(12)]
    visitor = web()

    assert "Customers to answer 12" in words(visitor.get("/inbox"))
    assert re.findall(r"Question \d+", words(visitor.get("/inbox", only="handovers", after=items[9].id))) == [
        "Question 10",
        "Question 11",
    ]
    assert "other agents: support 12" in words(visitor.get("/inbox", agent="another"))


@one_database
def test_teaching_says_which_rule_no_longer_fits_a_briefing(agent, web):
    agent.teach("Sign as " + "Q7 " * 300, standing=True)
    agent.teach("Quote " + "part 5, " * 100, standing=True)

    assert "no room for 1 of your rules, such as “Sign as" in words(web().teach("Never use emoji"))


@one_database
def test_a_refused_form_keeps_what_was_typed_and_changes_nothing(agent, web):
    lesson, episode, too_long = agent.teach("Sign as Sam").lesson, replied(agent), "Never." * 1_000
    approval, _ = Till(agent).ask(7), tried(agent)
    visitor, before = web(), agent.changes(all_users=True)
    forms = {
        "/teach": {"text": "Quote <b>euros</b>", "for": "una", "last_day": "2020-01-01"},
        f"/teach?edit={lesson.id}": {"text": too_long, "context": "letters"},
        f"/approvals/{approval.id}/decline": {"reason": too_long},
        f"/episodes/{episode.id}/correction": {"message": "Be brief\0", "edited": "Short."},
        "/workflows": {"name": "refunds", "text": "1. Say no."},
        "/workflows?name=refunds": {"text": "1. Say no.", "reason": "Stale", "parent": "1"},
        "/users/erase?name=una": {"confirm": "Una"},
    }

    for path, fields in forms.items():
        answer = visitor.post(path, **fields)
        form = html.unescape(answer.text.partition("data-refused")[2].partition("</form>")[0])

        assert answer.status_code in (409, 422), path
        assert [name for name, value in fields.items() if value not in form and name != "parent"] == [], path
    assert agent.changes(all_users=True) == before
    assert Approvals(agent).get(approval.id, user="una").status == "pending"


@one_database
def test_a_bad_address_is_refused_in_words(agent, web):
    tried(agent)
    visitor = web()
    queries = ["since=soon", "until=0001-01-01T00:00%2B09:00", "outcome=fine", "version=1e9", "after=x", "q=%00", "id="]
    paths = [f"/episodes?{it}" for it in queries] + ["/lessons?status=x", "/users/one", "/users/one?name=", "/nowhere"]
    paths += ["/episodes/%00", "/lessons/x", "/changes/x", "/trials/x", "/workflows/versions?name=refunds&against=9"]

    assert {path: status for path in paths if (status := visitor.get(path).status_code) not in (404, 422)} == {}


def test_no_cell_of_a_csv_file_can_become_a_formula(agent, web):
    attacks = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " \t=1+1", "＝1+1", 'a;=1+1;"=2', "a\n=1+1"]
    for attack in attacks:
        replied(agent, attack, attack, user=attack, ref=attack)
        agent.lessons.retire(agent.teach(attack, user=attack).lesson.id, user=attack, reason=attack)
    replied(agent, "Zoë’s list", "Two things:\n- one, “two”")
    visitor = web()

    for name in ("episodes", "lessons", "changes", "users"):
        answer = visitor.get(f"/{name}.csv", status="all")
        assert len(cells(answer)) >= len(attacks)
        for row in [*cells(answer), *csv.DictReader(io.StringIO(answer.text), "abc", delimiter=";", restval="")]:
            assert [it for it in row.values() if re.match(r"\s*([=+@＝]|-\d)", str(it))] == []
    (row,) = cells(visitor.get("/episodes.csv", q="zoë"))
    assert (row["task"], row["reply"]) == ("Zoë’s list", "Two things:\n- one, “two”")


@one_database
def test_an_episode_becomes_a_case_that_a_trial_can_read(agent, web, tmp_path):
    episode, visitor = replied(agent, user="una", context="blog"), web()

    assert visitor.post(f"/episodes/{episode.id}/case").status_code == 422
    answer = visitor.post(f"/episodes/{episode.id}/case", says="search\r\n\r\nbugs", protected="1")
    (tmp_path / "cases.jsonl").write_text(answer.text)

    (case,) = read_cases(tmp_path / "cases.jsonl")
    assert (case.task, case.user, case.context) == (episode.task, "una", "blog")
    assert (case.contains, case.protected) == (("search", "bugs"), True)


@one_database
def test_feedback_sent_twice_counts_once_and_an_untouched_reply_is_no_edit(agent, web):
    episode, visitor = replied(agent), web()
    form = {"once": "a", "message": "Stop using bullet points", "edited": episode.reply.replace("\n", "\r\n")}

    visitor.post(f"/episodes/{episode.id}/feedback", **form)
    visitor.post(f"/episodes/{episode.id}/feedback", **form)

    assert [it.edited for it in episode.feedback_given()] == [None]
    assert [it.support for it in agent.lessons.list()] == [1]


@one_database
def test_a_right_answer_is_suggested_next_time_and_keeps_the_satisfaction(agent, web):
    episode = replied(agent, "My card is lost", "billing")
    episode.outcome(success=True, metadata={"satisfaction": 4})

    web().post(f"/episodes/{episode.id}/answer", expected="cards")

    outcome = agent.episodes.get(episode.id)._record.outcome
    assert (outcome.success, outcome.metadata) == (False, {"satisfaction": 4})
    assert agent.brief("My card is lost").suggestion.answer == "cards"


@one_database
def test_each_key_may_do_here_just_what_it_may_do_over_rest(hw, agent, server, web):
    keys = [("read", {}), ("agent", {}), ("agent", {"user": "una"}), ("operator", {"user": "una"})]
    keys += [("operator", {"user": "ivo"}), ("operator", {"agent": "support"}), ("operator", {"agent": "other"})]
    seen = set()

    def acts():
        own, wide = replied(agent, user="una").feedback("Stop using bullet points"), agent.teach("Sign as Sam")
        episode, approval = replied(agent, user="una"), Till(agent).ask(own.change.id)
        agent.workflows.save("refunds", own.change.id)
        old = agent.workflows.save("refunds", wide.change.id).parent
        hers, anyones = {"agent": "support", "user": "una"}, {"agent": "support"}
        return [
            ("GET", f"/episodes/{episode.id}", anyones | {"user": "ivo"}, None, {}),
            ("GET", f"/episodes/{episode.id}", hers, None, {}),
            ("POST", f"/episodes/{episode.id}/feedback", hers, None, {"rating": "up"}),
            ("POST", f"/changes/{own.change.id}/undo", hers, None, {}),
            ("POST", f"/lessons/{wide.lesson.id}/retire", anyones, None, {}),
            (
                "POST",
                f"/approvals/{approval.id}/approve",
                hers,
                f"/approvals/{approval.id}/decision",
                {"approve": True},
            ),
            ("POST", "/workflows/rollback", anyones, None, {"name": "refunds", "to": old}),
            ("GET", "/users/export", hers, "/export", {}),
            ("POST", "/users/erase", hers, "/erase", {}),
        ]

    for role, limits in keys:
        http, here, there = server.http(role, **limits), [], []
        for method, path, query, rest, body in acts():
            # The dashboard erases from every agent.
            query = {"user": "una"} if rest == "/erase" else query
            there.append(http.request(method, f"/api/v1{rest or path}", params=query, json=body).status_code)
        visitor = web(role, **limits)
        for method, path, query, _, body in acts():
            form, query = {"token": visitor.token, "confirm": "una"} | body, query | {"name": "una"} | body
            status = visitor.http.request(method, f"/dashboard{path}", params=query, data=form).status_code
            here.append(200 if status == 303 else status)
        assert here == there, (role, limits)
        seen.update(here)
    assert seen == {200, 403, 404}


@one_database
@pytest.mark.parametrize(("role", "limits"), [("read", {}), ("operator", {"user": "ivo"})])
def test_a_lesser_key_is_shown_no_other_user_and_no_button_that_it_cannot_press(agent, web, role, limits):
    pages, visitor = everything(agent), web(role, **limits)
    secret = replied(agent, "quokka", user="una")
    drawn = agent.lessons.propose("Ask how long the boat is", reason="quokka", episodes=[secret.id])
    agent.workflows.propose("refunds", "1. Wait.", pending=True, reason="quokka", episodes=[secret.id])
    pages = [*pages[:-1], f"/lessons/{drawn.id}", "/workflows/versions?name=refunds&version=4"]

    for page in [*pages, "/lessons.csv", "/changes.csv", "/episodes.csv", "/users.csv"]:
        answer = visitor.get(page)

        assert answer.status_code in (200, 403, 404)
        assert not re.search(rf"quokka|\buna\b|{secret.id}", answer.text), page
        assert not re.search(r'action="[^"]*/(approve|decline|answer|retire|undo|rollback)', answer.text), page


@one_database
def test_an_export_holds_one_user_from_the_agents_that_the_key_reaches(hw, web):
    for name, user in [("support", "una"), ("sales", "una"), ("support", "ivo")]:
        hw.agent(name).memories.add("Parks on level 3", user=user)

    def exported(**limits):
        lines = web(**limits).get("/users/export", name="una").text.splitlines()[1:-1]
        return {(it["row"]["agent"], it["row"]["user"]) for it in map(json.loads, lines)}

    assert exported() == {("support", "una"), ("sales", "una")}
    assert exported(agent="sales") == {("sales", "una")}
    saved_as = web().get("/users/export", name='../Zoë "Z"\n').headers["content-disposition"]
    assert saved_as == "attachment; filename*=UTF-8''user-..-Zo%C3%AB-Z-.jsonl"


def test_checks_are_put_in_words():
    assert check_in_words(Check("bullets", {"max": 0})) == "No bullet points"
    assert check_in_words(Check("words", {"max": 20, "per": "sentence"})) == "At most 20 words in each sentence"
    assert check_in_words(Check("phrase", {"text": "{x}", "min": 1})) == "One or more mentions of “{x}”"
    assert check_in_words(Check("spelling", {"variety": "british"})) == "Uses British spelling"
    assert all(check_in_words(Check(kind)) for kind in BUILT_IN)


@given(*[st.lists(st.text("ab ", min_size=1, max_size=6), max_size=6)] * 2)
def test_a_diff_loses_no_text_from_either_side(before, after):
    lines = side_by_side("\n".join(before), "\n".join(after))

    assert ["".join(text for text, _ in it.before) for it in lines if it.before] == before
    assert ["".join(text for text, _ in it.after) for it in lines if it.after] == after
    assert any(it.changed for it in lines) == (before != after)


@one_database
def test_an_episode_names_a_lesson_that_it_broke_without_being_given_it(agent, web):
    lesson = agent.teach("Never promise a delivery date", context="shipping").lesson
    episode = replied(agent, "Where is it?", metadata={BROKE: [lesson.id]})

    said = words(web().get(f"/episodes/{episode.id}"))

    assert "Never promise a delivery date" in said
    assert "The reply broke it" in said


@one_database
def test_an_edit_refuses_a_last_day_that_has_passed(agent, web):
    lesson = agent.teach("Never promise a delivery date").lesson

    answer = web().post(f"/teach?edit={lesson.id}", text=lesson.text, last_day="2020-01-31", do="save")

    assert "That last day has passed" in words(answer)
    assert agent.lessons.get(lesson.id).status == lesson.status


@one_database
def test_an_edit_lifts_a_context_and_a_last_day_and_they_stay_lifted(agent, web):
    lesson = agent.teach("No emoji in emails", until=datetime(2999, 1, 1, tzinfo=UTC)).lesson
    visitor, form = web(), {"context": "", "last_day": "", "do": "save"}
    assert (lesson.context, len(lesson.checks)) == ("emails", 1)

    for _ in range(2):
        answer = visitor.send(visitor.get("/teach", edit=lesson.id), "/teach", **form)
        if "Not saved yet" in answer.text:
            answer = visitor.send(answer, "/teach", do="save")
        (lesson,) = agent.lessons.list()

        assert "Saved. It replaces: “No emoji in emails”" in words(answer)
        assert (lesson.context, lesson.until, lesson.checks) == (None, None, ())


@one_database
@pytest.mark.parametrize("claimed", [5, None, [[1], {}]])
def test_an_episode_opens_whatever_its_metadata_claims(agent, web, claimed):
    agent.teach("Never use emoji")

    assert "Never use emoji" in words(web().get(f"/episodes/{replied(agent, metadata={BROKE: claimed}).id}"))


@one_database
def test_metadata_cannot_pass_a_real_call_off_as_scripted(agent, web):
    Till(agent).runtime.send("Refund order 7", user="una", metadata={"scripted": "Only a test"})

    assert not re.search("Scripted|Only a test", words(web().get("/inbox")))


def test_a_person_records_what_became_of_a_call_whose_result_is_unknown(agent, web):
    till, visitor, scope = Till(agent), web(), agent._env.scope("una")
    calls = [Approvals(agent).decide(till.ask(n).id, approve=True, user="una") for n in range(14)]
    dead, timed_out, running = (it.id for it in calls[:3])
    with agent._env.database.write() as connection:
        approvals.claim(connection, scope, dead, deadline=now())
        approvals.move(connection, scope, timed_out, was="approved", status="unknown")
        approvals.claim(connection, scope, running, deadline=now() + timedelta(1))
    inbox = words(visitor.get("/inbox"))
    assert ("not known to be done 12" in inbox, inbox.count("It did not happen")) == (True, 2)
    assert "Needs you: 2 actions to check." in words(visitor.get())
    assert re.findall(r"order (\d+)", words(visitor.get("/inbox", only="unfinished", after=calls[11].id))) == [
        "12",
        "13",
    ]

    answers = [(dead, "yes"), (timed_out, "no"), (dead, "no"), (running, "yes"), (calls[3].id, "yes")]
    statuses = [visitor.post(f"/approvals/{id}/result?happened={said}").status_code for id, said in answers]

    assert statuses == [200, 200, 409, 409, 409]
    assert [it.status for it in Approvals(agent).list(user="una", status="all")[:3]] == ["done", "failed", "running"]
    till.runtime.resume(calls[0].episode, user="una")
    (step,) = agent.episodes.get(calls[0].episode, user="una").steps
    assert (step.result, till.paid) == ("A person has checked that this was done.", [])


@one_database
def test_a_notice_keeps_no_words_in_the_browser_and_quotes_none_that_were_erased(hw, agent, web):
    old, call = agent.teach("Call her Quillfrost", user="una").lesson, Till(agent).ask(7)
    visitor, behind_tls = web(), {"X-Forwarded-Proto": "https"}
    forms = {
        f"/teach?edit={old.id}": {"text": "Call her Una", "read": "Call her Una", "do": "save"}
        | {"for": "una", "read_for": "una"},
        f"/approvals/{call.id}/decline": {"reason": "Never refund Quillfrost"},
    }
    sent = [
        visitor.http.post(f"/dashboard{path}", data=form | {"token": visitor.token}, headers=behind_tls)
        for path, form in forms.items()
    ]
    cookies = [it.headers["set-cookie"] for it in sent]

    def shown(cookie):
        both = f"hardwon_sign_in={visitor.http.cookies['hardwon_sign_in']}; {cookie.partition(';')[0]}"
        return words(visitor.http.get("/dashboard/inbox?agent=support", headers={"Cookie": both}))

    assert [it for it in cookies if "Quillfrost" in it or not it.endswith("; Secure")] == []
    assert "It replaces: “Call her Quillfrost”" in shown(cookies[0])
    hw.erase(user="una")
    assert "It replaces: “…”" in shown(cookies[0])

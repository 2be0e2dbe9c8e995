import html
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest
from playwright.sync_api import expect

from hardwon import Hardwon
from hardwon.apps.desk import Desk, Handovers, ledger
from hardwon.improve.report import as_html
from hardwon.server.dashboard import playground_replay
from hardwon.server.http.limits import MAX_JOBS, long_job
from hardwon.testing import ScriptedModel, call
from tests.dashboard.browsing import press, signed_in, words
from tests.embedders import WordEmbedder
from tests.replay.tracing import as_otlp, sdk_spans
from tests.server.serving import serving
from tests.server.world import records

MARKUP = "<img src=x onerror=alert(1)>"
ROWS = "".join(f"My kettle {n} is broken,warranty\nSend bill {n} again,billing\n" for n in range(40))
TICKETS = f"message,queue\n{ROWS}"
pytestmark = pytest.mark.only_on("sqlite")


@pytest.fixture
def hw(db):
    with Hardwon(db, embedder=None) as hardwon:
        yield hardwon


def upload(web, content, name="tickets.csv", **fields):
    """The preview, and then the upload itself if the file can be read."""
    send = partial(web.post, "/playground/replay", files={"file": (name, content)}, **fields)
    digest = re.search(r'name="previewed" value="(\w+)"', (preview := send()).text)
    return send(previewed=digest[1]) if digest else preview


def test_with_no_model_the_desk_answers_in_a_practice_agent_and_the_page_says_what_it_cannot_do(hw, agent, web):
    agent.teach("Quote prices in euros.")
    web = web()
    assert "It hands everything else to the inbox, refunds included" in words(web.get("/playground"))
    assert "This agent cannot work without one" in words(web.get("/playground", app="assistant"))

    page = web.post("/playground", speaker="ada", message=f"Where is order 1043? {MARKUP}")

    assert "Order 1043: Cast iron skillet" in words(page)
    assert "Workflow refunds, version 1" in words(page)
    assert MARKUP in words(page)
    assert MARKUP not in page.text
    assert (hw.agents(), agent.workflows.list()) == (["playground-desk", "support"], [])


def test_a_chat_can_use_the_agents_own_lessons_and_any_server_carries_it_on(db, agent, server, web):
    agent.teach("Never use emoji.")
    page = web().post("/playground", speaker="ada", message="Where is order 1043?", here="1")
    with Hardwon(db, embedder=None) as second, serving(second) as other:
        elsewhere = signed_in(other, server.key())
        page = elsewhere.post(f"/playground?{page.url.query.decode()}", message="Stop using bullet points.")

    assert "Learned: “Stop using bullet points.”" in words(page)
    assert "Where is order 1043?" in words(page)
    assert [it.text for it in agent.lessons.list()] == ["Never use emoji."]
    assert "Never use emoji." in words(page).partition("Briefing")[2]


def test_a_message_that_cannot_be_sent_is_kept_and_leaves_nothing_behind(hw, web):
    web = web()
    nameless = web.post("/playground", speaker=" ", message="Keep this")
    assert (nameless.status_code, "Keep this</textarea>" in nameless.text) == (422, True)
    assert web.post("/playground", speaker="ada", message=" ").status_code == 422
    assert web.post("/playground?app=assistant", speaker="ada", message="Hello").status_code == 422
    assert web.post("/playground?app=os:getcwd", speaker="ada", message="Hello").status_code == 422
    assert web.post("/playground?session=real&speaker=ada", message="Hello").status_code == 422
    assert hw.agents() == []


def test_roles_and_limits_hold(hw, agent, web):
    agent.teach("Call him Captain.", user="ivo", standing=True)
    agent.begin("Ivo's boat", user="ivo", session="s")
    for visitor in (web("read", user="una"), web("agent", user="una"), web(user="una")):
        assert visitor.post("/playground", speaker="ada", message="Hello").status_code == 403
        assert upload(visitor, TICKETS).status_code == 403
        assert visitor.post("/playground/task", task="Greet him", whose="ivo").status_code == 403
        assert "boat" not in visitor.get("/playground", session="s", speaker="ivo").text
    limited = web(agent=agent.name)
    assert upload(limited, TICKETS, into="another").status_code == 403
    assert limited.post("/playground", speaker="ada", message="Hello").status_code == 200
    assert hw.agents() == [agent.name]


def test_a_tried_task_links_to_a_users_lesson_in_a_way_that_the_key_can_follow(agent, web):
    agent.teach("Call him Captain.", user="ivo", standing=True)
    visitor = web("read")

    page = visitor.post("/playground/task", task="Greet him", whose="ivo")

    link = html.unescape(re.search(r'href="/dashboard(/lessons/[^"]*)', page.text)[1])
    assert "Call him Captain." in words(visitor.get(link))


def test_a_message_is_kept_when_the_server_is_busy(web):
    with ExitStack() as jobs:
        for _ in range(MAX_JOBS):
            jobs.enter_context(long_job())
        page = web().post("/playground", speaker="ada", message="Keep this")

    assert (page.status_code, "Keep this</textarea>" in page.text) == (429, True)


def test_an_uploads_temporary_file_is_closed_with_the_request(hw, monkeypatch):
    files, save = [], playground_replay._saved
    monkeypatch.setattr(playground_replay, "_saved", lambda file, folder: files.append(file) or save(file, folder))
    with serving(hw) as server:
        upload(signed_in(server, server.key()), "said,went\nHello,sales\n")

    assert [it.file.closed for it in files] == [True]


@pytest.mark.only_on("postgresql")
def test_an_upload_is_learned_once_and_a_task_then_shows_what_was_learned(hw, web):
    web, few = web(), "".join(TICKETS.splitlines(keepends=True)[:13])
    first, again = (words(upload(web, few, "../up/tickets.csv", into="triage")) for _ in range(2))
    tried = web.post("/playground/task?agent=triage", task=f"The kettle is broken {MARKUP}")

    assert f"It answered {hw.agent('triage').report().overall.success.value:.0%} of 12 rows right" in first
    assert "An earlier upload had already taught it 12 of them" in again
    assert "Suggested answer warranty" in words(tried)
    assert MARKUP not in tried.text
    assert hw.agent("triage").report().episodes == 12


def test_a_chat_log_shows_the_lessons_that_it_taught(web):
    log = """{"user": "una", "messages": [{"role": "user", "content": "List them"}, \
{"role": "assistant", "content": "- one"}, {"role": "user", "content": "Stop using bullet points."}]}"""
    assert "1 lesson from 1 episode Stop using bullet points. for una" in words(upload(web(), log, "chats.jsonl"))


def test_a_trace_in_several_files_is_previewed_diagnosed_and_taken_back(hw, web):
    # The browser's event loop may be running in this thread.
    with ThreadPoolExecutor() as elsewhere:
        web, spans = web(), elsewhere.submit(sdk_spans).result()
    files = [("file", ("trace.json", as_otlp(some))) for some in (spans[:2], spans[2:])]
    send = partial(web.post, "/playground/replay", files=files)

    preview = send()
    assert "Refund order 7, please Reply: I refunded 40 euros. Tools: refund, refund 1 error una" in words(preview)
    digest = re.search(r'name="previewed" value="(\w+)"', preview.text)[1]
    assert "changed, so nothing was learned" in words(send(previewed=digest, into="another"))
    result = send(previewed=digest)
    assert "is more than the order cost" in words(web.get("/findings"))

    assert "Taken back: 1 episode" in words(web.send(result, "/undo"))
    assert [it for it in records(hw) if "order" in it] == []
    with hw._database.read() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM traced_runs").scalar() == 0


def test_ticket_numbers_are_never_learned_as_tasks(hw, tab):
    rows = "".join(
        f"T-{n},My kettle number {n} is broken,It began on day {n} of the year,warranty\n" for n in range(1001, 1009)
    )
    file = {
        "name": "t.csv",
        "mimeType": "text/csv",
        "buffer": f"ticket,what they wrote,what they added,goes to\n{rows}".encode(),
    }
    tab.expect_status(422)
    page = tab.go("/playground/replay")
    page.get_by_label("File").first.set_input_files(file)
    page.get_by_text("Columns and order").click()

    page.get_by_label("Column of right answers").fill("goes to")
    page.keyboard.press("Enter")

    expect(page.get_by_role("alert")).to_contain_text("“Column of tasks”")
    assert (page.get_by_role("button", name="Learn from it").count(), hw.agents()) == (0, [])


def test_a_bad_file_gets_the_readers_message_and_the_form_is_kept(hw, web):
    web = web()
    for content, name, message in [
        ("said,went\nHello,sales\n", "a.csv", "Its columns are: 'said', 'went'. Say which to use with “Column of"),
        ("", "..", "upload is empty"),
        ("not a workbook", "a\x07.xlsx", "07.xlsx"),
        ("x" * (playground_replay.MAX_UPLOAD + 1), "a.csv", "over the limit of 5 MB"),
    ]:
        page = upload(web, content, name, into="triage")
        assert (page.status_code, 'value="triage"' in page.text) == (422, True)
        assert message in words(page)
        assert "/tmp" not in page.text
    assert "Choose a file" in words(web.post("/playground/replay"))
    assert hw.agents() == []


def test_leaving_the_page_stops_the_replay(db):
    with Hardwon(db, embedder=WordEmbedder(before=lambda texts: time.sleep(0.3))) as hw, serving(hw) as server:
        sent = {"files": {"file": ("t.csv", TICKETS + ROWS * 50)}, "headers": {"HX-Request": "true"}}
        http, address = server.http(), "/dashboard/playground/replay"
        digest = re.search(r'name="previewed" value="(\w+)"', http.post(address, **sent).text)[1]
        with http.stream("POST", address, data={"previewed": digest}, **sent) as response:
            next(response.iter_text())
        turns = threading.Barrier(playground_replay.MAX_JOBS)
        # These meet only once every thread is free again.
        list(playground_replay._THREADS.map(lambda _: turns.wait(60), range(turns.parties)))
        assert hw.agent().report().episodes == sum(it.evidence["count"] for it in hw.agent().changes()) < 1_000


def test_an_upload_is_watched_as_it_goes_and_a_mistake_keeps_the_file(db, open_tab):
    go_on = threading.Event()
    # The replay waits at the batch that holds its last row.
    embedder = WordEmbedder(before=lambda texts: "Send bill 39 again" in texts and go_on.wait(90))
    with Hardwon(db, embedder=embedder) as hw, serving(hw) as server:
        tab = open_tab(server, phone=True)
        tab.expect_status(422)
        page = tab.go("/playground/replay")
        file = {"name": "t.csv", "mimeType": "text/csv", "buffer": f"said,queue\n{ROWS}".encode()}
        page.get_by_label("File").first.set_input_files(file)
        page.get_by_role("button", name="Preview").press("Enter")
        assert "Its columns are: 'said', 'queue'" in page.get_by_role("alert").inner_text()

        page.get_by_label("Column of tasks").fill("said")
        page.keyboard.press("Enter")
        expect(page.locator("#replay .facts")).to_contain_text("Taskssaid")
        assert (hw.agents(), tab.barriers()) == ([], [])
        page.get_by_role("button", name="Learn from it").press("Enter")
        page.locator("#replay canvas").wait_for(timeout=60_000)
        assert re.fullmatch(r"Learning: \d+ of 80", page.locator("#replay h2").inner_text())
        go_on.set()

        expect(page.locator("#outcome")).to_contain_text("of 80 rows right")
        assert tab.barriers() == []
        page.get_by_text("Take this upload back…").click()
        press(page, "Take it back")
        expect(page.locator(".notice.good")).to_contain_text("Taken back: 80 episodes")
        assert hw.agent().brief("My kettle is broken").suggestion is None


def test_a_refund_asked_for_in_the_chat_waits_in_the_inbox_and_the_chat_goes_on_once_it_is_approved(db, open_tab):
    model = ScriptedModel([call("issue_refund", order_id="1041", amount=34), "I am sorry about the teapot."])
    with Hardwon(db, embedder=None, model=model) as hw, serving(hw) as server:
        tab = open_tab(server, dark=True)
        page = tab.go("/playground")
        page.get_by_label("Message").fill("The teapot in order 1041 arrived cracked.")
        page.keyboard.press("Enter")
        inbox = page.get_by_role("link", name="Approve or decline it in the inbox").get_attribute("href")
        assert tab.barriers() == []
        assert ledger(hw.agent("playground-desk")) == []

        other = open_tab(server).go(inbox.removeprefix("/dashboard"))
        other.get_by_role("button", name="Approve").first.click()

        page.get_by_text("Approved for order 1041: a refund of £34.00.").wait_for()
        assert [it.order for it in ledger(hw.agent("playground-desk"))] == ["1041"]


def test_a_refund_that_the_shop_refuses_and_a_model_that_fails_are_told_as_they_are(db, open_tab):
    refund = call("issue_refund", order_id="1041", amount=34)
    model = ScriptedModel([refund, refund, "Done.", "Done.", *[RuntimeError("The provider is down")] * 9])
    with Hardwon(db, embedder=None, model=model) as hw, serving(hw) as server:
        page = (tab := open_tab(server)).page
        for _ in range(2):
            tab.go("/playground").get_by_label("Message").fill("The teapot in order 1041 arrived cracked.")
            press(page, "Send")
        press(tab.go("/inbox?agent=playground-desk"), "Approve")
        expect(page.locator(".notice.good")).to_contain_text("Approved and done.")

        press(page, "Approve")

        expect(page.locator("#done.bad")).to_contain_text("You approved it, but it was not done: “")
        page.get_by_role("link", name="Back to the chat").click()
        expect(page.locator("#talk")).to_contain_text("Approved, but it failed")
        page.get_by_label("Message").fill("Do you ship abroad?")
        press(page, "Send")
        expect(page.get_by_role("alert")).to_contain_text("The provider is down")
        expect(page.get_by_label("Message")).to_have_value("Do you ship abroad?")


def test_a_desk_takes_praise_as_praise_and_its_overview_counts_what_it_settled(hw, tab):
    agent = hw.agent("desk")
    desk = Desk(embedder=None).open(agent)
    for message in ["Where is order 1043?"] * 3 + ["Wonderful service, well done", "Can you knit me a scarf?"]:
        desk.send(message, user="ada")
    (item,) = Handovers(agent).list(all_users=True)
    Handovers(agent).answer(item.id, "We do not knit.", user="ada")

    page, report = tab.go("?agent=desk"), as_html(agent.report(keep=False))

    assert "Settled without a person: 75% [" in report
    assert ">success<" not in report.lower()
    expect(page.locator(".tiles .card").first).to_have_text("Settled without a person 75% of 4 messages; 1 handed over")
    assert "Went right" not in page.inner_text("main")
    page.get_by_role("link", name="1 handed over").click()
    expect(page.locator(".lead")).to_have_text(["Can you knit me a scarf?"])
    for address in ("/workflows?agent=desk", "/workflows/versions?agent=desk&name=refunds"):
        assert "0%" not in tab.go(address).inner_text("main")

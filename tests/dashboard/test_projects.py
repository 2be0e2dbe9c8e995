"""`hardwon dashboard`, on what a connected coding agent left."""

import signal
import subprocess
import sys

from playwright.sync_api import expect

from hardwon import Hardwon
from hardwon.integrations.coding_agents.places import database_path
from tests.coding_agents.conftest import chat, run, shop  # noqa: F401
from tests.dashboard.browsing import Tab, press


def test_one_command_shows_a_projects_rules_and_stopped_calls_and_a_rule_taught_there_holds(browser, chat, run):  # noqa: F811
    run("rules", "add", "Never edit package-lock.json", "--everywhere")
    (chat := chat()).say("Never force push. Always keep your answers short.")
    chat.bash("git push -f origin main"), chat.bash("npm install left-pad"), chat.stop()
    command = [sys.executable, "-m", "hardwon", "dashboard", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as served:
        try:
            link = served.stdout.readline().strip()
            assert link.startswith("http://127.0.0.1:"), served.stderr.read()
            page = (tab := Tab(browser, link.partition("/dashboard")[0], phone=True)).page
            page.goto(link)

            expect(page.locator("#rules h2")).to_have_text("3 rules, 2 enforced")
            expect(page.locator("#rules li", has_text="force push")).to_contain_text("1 call stopped")
            expect(page.locator("#stopped li")).to_contain_text("Bash git push -f origin main")
            assert tab.barriers() == []
            page.locator("#stopped .lead").click()
            expect(page.locator("#marked")).to_contain_text("Never force push")
            page.get_by_role("link", name="Projects").click()
            page.get_by_role("link", name="shop").click()
            page.get_by_role("link", name="Add a rule").click()
            page.get_by_label("The lesson").fill("Use pnpm, not npm")
            press(page, "See how it is understood")
            expect(page.locator(".flagged")).to_contain_text("Bash: npm install left-pad")
            press(page, "Save the lesson")
            assert tab.faults == []
            page.context.close()
            served.send_signal(signal.SIGINT)
            assert served.wait(30) == 0
        finally:
            served.kill()

    assert "pnpm" in chat.bash("npm install left-pad")
    chat.say("From now on use npm, not pnpm.")
    assert not chat.bash("npm install left-pad")
    with Hardwon(database_path(), embedder=None) as hardwon:
        assert [bool(it.revoked_at) for it in hardwon.keys.list()] == [True]

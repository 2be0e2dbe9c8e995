import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from hardwon.demo.scenes import example
from tests.dashboard.browsing import Tab

ROOT = Path(__file__).parents[2]


@pytest.fixture
def demo(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    settings = {"HARDWON_DB": str(tmp_path / "mine.db"), "TMPDIR": str(scratch)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-m", "hardwon", "demo"], cwd=tmp_path, env=os.environ | settings, **pipes
    ) as it:
        yield it
        it.kill()


def test_the_demo_runs_the_examples_signs_in_and_leaves_nothing_behind(browser, demo, tmp_path):
    link = demo.stdout.readline().strip()
    assert link.startswith("http://127.0.0.1:"), demo.stderr.read()
    tab = Tab(browser, link.partition("/dashboard")[0])

    tab.page.goto(link)
    tab.page.get_by_role("link", name="282 episodes").wait_for()
    # Another CPU may round a close guess the other way, and a single ticket decides between these two answers.
    headline = r"(?:Yes|There is no clear change)\. It got (\d+)% right in the latest 141 episodes, [a-z ]+ (\d+)%"
    later, earlier = map(int, re.search(headline, tab.page.inner_text("main")).groups())
    assert (later, earlier) == pytest.approx((72, 61), abs=3)
    expect(tab.page.locator(".elsewhere a:visible")).to_have_text(
        ["desk 4 waiting", "office 1 waiting"], timeout=20_000
    )
    assert "Workflow promoted by a trial" in tab.go("?agent=scripted-shop").inner_text("main")
    assert "Needs you: 1 lesson to check." in tab.go("?agent=office").inner_text("main")
    assert "1 action to approve, 2 messages to answer, 1 workflow version" in tab.go("?agent=desk").inner_text("main")
    with tab.go("/inbox?agent=desk").expect_navigation():
        assert "A script asked for this refund" in tab.page.inner_text("#approvals")
        tab.page.get_by_role("button", name="Approve").first.click()
    chat = tab.go("/playground?agent=desk&session=playground-scripted&speaker=ada")
    assert "Approved for order 1041: a refund of £34.00." in chat.inner_text("main")
    assert tab.faults == []
    tab.page.context.close()

    demo.send_signal(signal.SIGINT)
    assert "the agent and its customers are scripted" in demo.communicate(timeout=30)[1]
    assert demo.returncode == 0
    assert list(tmp_path.rglob("*.db")) == []


def test_the_wheel_carries_every_example_that_the_demo_reads():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    source = (ROOT / "src/hardwon/demo/scenes.py").read_text()
    read = [it.name for it in (ROOT / "examples").iterdir() if f'example("{it.name}")' in source]

    assert wheel["force-include"] == {f"examples/{name}": f"hardwon/demo/examples/{name}" for name in read}
    assert all(example(name).is_file() for name in read)

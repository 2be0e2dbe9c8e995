import shutil

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import Tab, signed_in
from tests.server.serving import serving

# Processes that Chromium would start for each window or page, and that no test needs: a third of its CPU time.
SPARED = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,RenderDocument"
# This list takes the place of Playwright's own, so it repeats what keeps Chromium quiet and offline.
AS_PLAYWRIGHT = (
    "AimEnabled,AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,Translate"
)
THRIFT = ["--disable-gpu", f"--disable-features={SPARED},{AS_PLAYWRIGHT}"]
expect.set_options(timeout=20_000)


@pytest.fixture
def server(hw):
    """The real server on a loopback port, over the test's database."""
    with serving(hw) as running:
        yield running


@pytest.fixture
def web(server):
    """Makes an HTTP client that has signed in with a new key: `web()`, `web("read", user="una")`."""
    return lambda role="operator", **limits: signed_in(server, server.key(role, **limits))


@pytest.fixture(scope="package")
def browser():
    """Playwright keeps an event loop running in this thread, so it must end before other packages' tests begin."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no `chromium` on PATH: install Debian's package")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=THRIFT)


@pytest.fixture
def open_tab(browser):
    """`open_tab(server)` is a signed-in `Tab`. The test fails on a console error or a request to another host."""
    tabs = []

    def open_(server, role="operator", *, phone=False, dark=False, **limits):
        tabs.append(tab := Tab(browser, server.url, phone=phone, dark=dark))
        if role:
            tab.sign_in(server.key(role, **limits))
        return tab

    yield open_
    faults = [fault for tab in tabs for fault in tab.faults]
    for tab in tabs:
        tab.page.context.close()
    assert faults == []


@pytest.fixture
def tab(server, open_tab):
    return open_tab(server)

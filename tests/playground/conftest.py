import pytest
from browsing import CHROMIUM, chromium, give_up, playground, settle


@pytest.fixture(scope="session")
def server():
    with playground() as process:
        yield process


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        give_up("there is no chromium on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, server):
    """Opens a tab. Whatever it logs, throws or fetches from elsewhere fails the test."""
    context, faults = browser.new_context(viewport={"width": 1366, "height": 768}), []
    context.on("console", lambda message: message.type == "error" and faults.append(message.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on(
        "request", lambda request: server.address in request.url or faults.append(request.url)
    )

    def open_tab(settings=""):
        page = context.new_page()
        page.goto(f"{server.address}#{settings}")
        settle(page)
        return page

    yield open_tab
    context.close()
    assert not faults

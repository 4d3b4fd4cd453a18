"""The built manual, opened from its folder with no server."""

import pytest
from support import ROOT, run_python

pytestmark = pytest.mark.slow


def test_search_leads_to_a_parameter(browser, tmp_path):
    pytest.importorskip("sphinx", reason="the docs extra is not installed")
    run_python(
        "-m", "sphinx", "--quiet", "--fail-on-warning", "-c", ROOT / "docs/site", ROOT, tmp_path
    )
    with browser.new_page() as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "index.html").as_uri())
        page.get_by_placeholder("Search").fill("nesterovs_momentum")
        page.keyboard.press("Enter")
        page.locator("#search-results").get_by_role("link", name="API").click()
        page.get_by_text("look ahead along the momentum").wait_for()
    assert all(address.startswith(("file:", "data:")) for address in fetched)

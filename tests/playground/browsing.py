"""A real server and a real browser.

`PYTHONPATH=tests python tests/playground/browsing.py` measures the page's speed on the spiral.
"""

import json
import shutil
import subprocess
from contextlib import contextmanager

from interruptible import command_process
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

# Counts frames in which the page showed a new epoch, for five seconds from pressing Play.
_WATCH = """async () => {
  const text = (id) => document.getElementById(id).textContent;
  const start = performance.now();
  let frames = 0, epoch = text("epochs"), learned = null;
  document.getElementById("play").click();
  while (performance.now() - start < 5000) {
    await new Promise(requestAnimationFrame);
    frames += text("epochs") !== epoch;
    epoch = text("epochs");
    if (parseInt(text("test-score")) >= 98) learned ??= Math.round(performance.now() - start) / 1000;
  }
  return { "frames a second": frames / 5, "seconds to 98% of test rows": learned, epochs: epoch };
}"""


@contextmanager
def playground():
    """The command's process, with its `address`."""
    with command_process("playground --no-browser --port 0", stdout=subprocess.PIPE) as server:
        try:
            server.address = server.stdout.readline().strip()
            assert server.address, server.stderr.read()
            yield server
        finally:
            server.press_ctrl_c()
            messages = server.communicate(timeout=30)[1]
    assert server.returncode == 0, messages
    assert "Traceback" not in messages, messages
    assert "Warning" not in messages, messages


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


def settle(page):
    """Wait until every request is answered and drawn."""
    page.wait_for_selector("body:not([aria-busy])")


if __name__ == "__main__":
    with playground() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.address + "#data=spirals&hidden=16,16")
        settle(page)
        print(json.dumps(page.evaluate(_WATCH)))

"""A real server and a real browser. Run this file to measure the page's speed on the spiral."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# A job that a script runs in the background inherits a deafness to Ctrl-C.
_INTERRUPTIBLE = (
    "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "runpy.run_module('rosenblatt', run_name='__main__')"
)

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
    command = [sys.executable, "-c", _INTERRUPTIBLE, "playground", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            server.address = server.stdout.readline().strip()
            assert server.address, server.stderr.read()
            yield server
        finally:
            server.send_signal(signal.SIGINT)
            try:
                messages = server.communicate(timeout=30)[1]
            finally:
                server.kill()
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

"""A real server and a real browser.

`PYTHONPATH=tests python tests/playground/browsing.py` measures the page's speed on the spiral.
"""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest
from interruptible import command_process
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]

_HAS_PLAYED = """(epochs) => document.getElementById("play").textContent === "Play"
  || Number(document.getElementById("epochs").textContent.replaceAll(",", "")) >= epochs"""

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
def playground(options=""):
    """The command's process, with its `address`."""
    words = f"playground --no-browser --port 0 {options}"
    with command_process(words, stdout=subprocess.PIPE) as server:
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


def give_up(reason):
    (pytest.fail if os.environ.get("ROSENBLATT_REQUIRE_BROWSER") else pytest.skip)(reason)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        yield browser
        browser.close()


def settle(page):
    """Wait until every request is answered and drawn."""
    page.wait_for_selector("body:not([aria-busy])")


def press(page, *buttons):
    for button in buttons:
        page.click(f"#{button}")
    settle(page)


def figure(page, name):
    return float(page.inner_text(f"#{name}").split("%")[0].replace(",", ""))


def weights(page):
    return [float(field.input_value()) for field in page.locator("#weights input").all()]


def play(page, epochs):
    page.select_option("[name=speed]", "300")
    press(page, "play")
    page.wait_for_function(_HAS_PLAYED, arg=epochs, timeout=120_000)
    press(page, "epoch")


def upload(page, name, contents):
    """Choose a file, and wait for the page to name it, or to ask about it."""
    page.set_input_files("#file", {"name": name, "mimeType": "text/csv", "buffer": contents})
    expect(page.locator("#data-note, #reading[open] h2").filter(has_text=name)).not_to_have_count(0)
    settle(page)


if __name__ == "__main__":
    with playground() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(server.address + "#data=spirals&hidden=16,16")
        settle(page)
        print(json.dumps(page.evaluate(_WATCH)))

"""The page, in a real browser."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from browsing import figure, play, playground, press, settle, weights
from playwright.sync_api import expect

from rosenblatt import load
from rosenblatt.playground.presets import PRESETS

STORIES = {
    "and": (6, lambda page: weights(page) == [-0.4, 0.4, 0.2] and "Finished" in page.inner_text("#status")),
    "adaline": (50, lambda page: figure(page, "training-loss") < 0.07 and figure(page, "test-score") >= 98),
    "logistic": (50, lambda page: 85 < figure(page, "test-score") < 100),
    "softmax": (50, lambda page: figure(page, "test-score") >= 95),
    "xor": (50, lambda page: figure(page, "training-score") <= 75 and "cycle" in page.inner_text("#status")),
    "hidden": (150, lambda page: figure(page, "training-score") == 100),
    "overfit": (350, lambda page: figure(page, "training-loss") < 0.05 and figure(page, "test-loss") > 1),
    "penalty": (350, lambda page: figure(page, "test-loss") < 0.45),
    "vanishing": (100, lambda page: figure(page, "training-loss") > 0.68),
    "relu": (100, lambda page: figure(page, "test-score") > 95),
    "spiral": (300, lambda page: figure(page, "test-score") >= 98),
}  # fmt: skip


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_tells_its_story(visit, name):
    page, (epochs, is_told) = visit(), STORIES[name]
    press(page, f"preset-{name}")
    assert page.inner_text("#story") == PRESETS[name].story
    play(page, epochs)
    assert is_told(page)


def test_a_step_shows_its_numbers_and_the_keyboard_is_enough(visit):
    page = visit()
    for key in "rrrr":
        page.keyboard.press(key)
    expect(page.locator("#rule")).to_contain_text("0.1 × (1 − (−1)) = 0.2")
    assert weights(page) == [0.2, 0.2, 0.2]
    page.keyboard.press("x")
    expect(page.locator("#epochs")).to_have_text("0")
    page.locator("#preset-hidden").press("Enter")
    settle(page)
    page.locator("#undo").focus()
    for key in ("Tab", "ArrowLeft", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#weights-title")).to_have_text("Weights into unit 1.2")


def test_an_edited_weight_takes_effect_and_is_taken_away(visit, tmp_path):
    page = visit("data=moons&hidden=4")
    press(page, "epoch", "row")
    loss, picture = figure(page, "training-loss"), page.locator("#boundary").screenshot()
    page.locator("#weights input").first.fill("7.5")
    page.keyboard.press("Enter")
    settle(page)
    assert figure(page, "training-loss") > loss + 1
    assert page.locator("#boundary").screenshot() != picture
    press(page, "epoch", "python")
    (tmp_path / "run.py").write_text(page.text_content("#code"), "utf-8")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        page.click("#download-model")
    repeated, saved = runpy.run_path(tmp_path / "run.py")["model"], load(download.value.path())
    np.testing.assert_array_equal(repeated.coefs_[0], saved.coefs_[0])
    shown = np.append(repeated.intercepts_[1], repeated.coefs_[1])
    assert weights(page) == pytest.approx(shown, abs=5e-5)
    assert weights(page)[0] > 7


def test_the_address_holds_the_settings_and_the_points(visit):
    page = visit()
    page.select_option("[name=data]", "hand")
    page.select_option("[name=model]", "mlp")
    page.fill("[name=hidden]", "5, 3")
    page.keyboard.press("Enter")
    page.click("#boundary", position={"x": 100, "y": 60})
    page.select_option("#brush-class", "1")
    page.locator("#boundary").focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    press(page, "epoch")
    trained = weights(page)
    assert ",0.25_0_1" in page.url
    page.reload()
    settle(page)
    assert page.input_value("[name=hidden]") == "5,3"
    assert weights(page) != trained
    press(page, "epoch")
    assert weights(page) == trained


def test_an_upload_keeps_its_text(visit):
    page, name = visit("hidden=3"), "<img src=x onerror=alert(1)>"
    rows = [
        f"{150 + row},{row * 7 % 13},{row % 5},{'<b>큼' if row > 20 else '작음'}"
        for row in range(40)
    ]
    contents = "\n".join([f"키,{name},나이,크기", *rows]).encode("cp949")
    page.set_input_files("#file", {"name": "표.csv", "mimeType": "text/csv", "buffer": contents})
    expect(page.locator("#legend")).to_contain_text("크기<b>큼작음")
    assert page.locator("[name=up] option").all_inner_texts() == ["키", name, "나이"]
    assert page.locator("main img").count() == 0
    play(page, 100)
    assert figure(page, "training-score") >= 95
    page.select_option("[name=across]", "나이")
    settle(page)
    page.select_option("[name=target]", "키")
    expect(page.locator("#training-score")).to_contain_text("R²")
    page.set_input_files(
        "#file", {"name": "big.csv", "mimeType": "text/csv", "buffer": bytes(5_000_001)}
    )
    expect(page.locator("#notice")).to_contain_text("too large")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("Choose it again")


def test_trouble_is_named(visit):
    expect(visit("hidden=4000").locator("#notice")).to_contain_text("1 to 32 units")
    page = visit("data=wave&solver=sgd&activation=relu&rate=100")
    press(page, "play")
    expect(page.locator("#status")).to_contain_text("diverged")
    expect(page.locator("#status")).to_contain_text("press Reset")
    expect(page.locator("#play")).to_have_text("Play")
    page.select_option("[name=rate]", "0.01")
    expect(page.locator("#status")).to_be_empty()


def test_tabs_are_apart_and_a_closed_one_stops(visit, server):
    busy, quiet = visit("data=spirals&speed=10000"), visit()
    press(busy, "play")
    press(quiet, "epoch", "epoch")
    assert weights(quiet) == [0, 0.4, 0.2]
    assert figure(busy, "epochs") > 2
    busy.close()
    quiet.wait_for_timeout(500)
    status = Path(f"/proc/{server.pid}/stat")
    if status.exists():

        def ticks():
            return sum(map(int, status.read_text().rpartition(")")[2].split()[11:13]))

        before = ticks()
        quiet.wait_for_timeout(500)
        assert ticks() - before <= 2


def test_ctrl_c_ends_the_server_in_mid_run_and_the_page_says_so(browser):
    with browser.new_context() as context:
        page = context.new_page()
        with playground() as server:
            page.goto(server.address + "#data=spirals")
            settle(page)
            press(page, "play")
        expect(page.locator("#notice")).to_contain_text("has stopped")
        page.click("#row", force=True)
        page.keyboard.type("rep")
        assert "has stopped" in page.inner_text("#notice")
        assert page.text_content("#play") == "Play"
        assert page.locator("[inert] :is(#row, #python, #choose-file, #boundary)").count() == 4


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (800, "light"), (1366, "dark")])
def test_it_fits_the_screen(visit, width, scheme):
    page = visit("classes=5&hidden=32,32,32,32,32,32,32,32")
    page.set_viewport_size({"width": width, "height": 740})
    page.emulate_media(color_scheme=scheme)
    press(page, "epoch")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(background[4:].split(",")[0]) < 128) == (scheme == "dark")

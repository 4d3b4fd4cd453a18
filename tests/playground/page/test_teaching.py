"""What a student sees of the perceptron's rule."""

import pytest
from browsing import press
from playwright.sync_api import expect

_SEES_A_CYCLE = """() => {
  const boxes = [...document.querySelectorAll("#weights input")];
  (window.seen ??= new Set()).add(boxes.map((box) => box.value).join());
  return window.seen.size >= 4;
}"""


def test_xor_is_seen_to_go_round(visit):
    page = visit("preset=xor")
    press(page, "epoch", "epoch", "epoch", "play")
    page.wait_for_function(_SEES_A_CYCLE)
    expect(page.locator("#status")).to_contain_text("A cycle")


def test_row_after_row_learns_and_and_says_so(visit):
    page = visit()
    expect(page.locator("#legend")).to_contain_text("0 (target −1)1 (target 1)")
    page.keyboard.type("r" * 20)
    expect(page.locator("#status")).to_contain_text("Learned")
    page.keyboard.type("r" * 4)
    expect(page.locator("#status")).to_contain_text("Finished: epoch 6")


def test_rounding_is_explained(visit):
    page = visit("data=nand&noise=0&model=perceptron&rate=0.1")
    page.keyboard.type("r" * 15)
    expect(page.locator("#rule-note")).to_contain_text("By hand, 5.551e−17 is 0")


@pytest.mark.parametrize("preset", ["and", "adaline", "spiral"])
def test_a_phone_shows_the_picture_and_the_update_together(visit, preset):
    page = visit(f"preset={preset}")
    page.set_viewport_size({"width": 390, "height": 740})
    press(page, "row")
    page.locator("#rule").evaluate("rule => rule.scrollIntoView({ block: 'end' })")
    buttons, picture = (page.locator(name).bounding_box() for name in ("#transport", "#boundary"))
    assert buttons["y"] + buttons["height"] <= picture["y"]
    for name in ("#row", "#boundary", "#rule"):
        expect(page.locator(name)).to_be_in_viewport(ratio=0.99)

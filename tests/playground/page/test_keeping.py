"""Nothing that the user made is lost, and what is typed arrives."""

import pytest
from browsing import figure, playground, press, settle, weights
from playwright.sync_api import expect

from rosenblatt.playground.presets import PRESETS


def points(page):
    settle(page)
    return page.evaluate("new URLSearchParams(location.hash.slice(1)).get('points')")


def spot(page, x, y):
    """Where on the screen a point of the picture is."""
    box = page.locator("#boundary").bounding_box()
    across, down = (box["width"] - 50) * (x + 3) / 6, (box["height"] - 38) * (3 - y) / 6
    return box["x"] + 46 + across, box["y"] + 4 + down


def type_weight(page, text):
    page.locator("#units button").last.click()
    page.keyboard.type(text + "\n")
    settle(page)


def test_back_and_forward_return_to_each_run(visit):
    page = visit("data=moons&hidden=3")
    type_weight(page, "7")
    press(page, "epoch")
    lesson = weights(page)
    press(page, "preset-xor", "row", "preset-spiral")
    page.go_back()
    page.go_back()
    expect(page.locator("[name=data]")).to_have_value("moons")
    settle(page)
    assert (weights(page), figure(page, "epochs")) == (lesson, 1)
    page.go_forward()
    expect(page.locator("#position")).to_have_text("+ 1/4")
    page.go_forward()
    expect(page.locator("#story")).to_have_text(PRESETS["spiral"].story)


@pytest.mark.parametrize("loss", ["clear", "preset-xor", "reset", "solver", "address"])
def test_undo_brings_back_points_and_weights(visit, loss):
    page = visit("data=hand&hidden=2&points=1_1_0,-1_0_1")
    assert page.is_disabled("#undo")
    first = weights(page)
    type_weight(page, "12.5")
    made = weights(page), points(page)
    if loss == "solver":
        page.select_option("[name=solver]", "sgd")
    elif loss == "address":
        page.evaluate("location.hash = 'data=moons'")
        expect(page.locator("[name=data]")).to_have_value("moons")
    else:
        page.click(f"#{loss}")
    settle(page)
    after = weights(page)
    assert 12.5 not in after
    press(page, "undo")
    assert (weights(page), points(page)) == made
    page.keyboard.press("Control+z")
    settle(page)
    assert weights(page) == first
    press(page, "redo", "redo")
    assert weights(page) == after


def test_leaving_with_edited_weights_asks_first(visit):
    page = visit()
    type_weight(page, "3")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as asked:
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"


def test_a_point_can_be_moved_relabelled_and_removed(visit):
    page = visit("data=hand&points=1_1_0,-1_0_1")
    page.mouse.click(*spot(page, 1.05, 1))
    assert points(page) == "1_1_0,-1_0_1"
    page.select_option("#brush-class", "1")
    assert points(page) == "1_1_1,-1_0_1"
    page.locator("#boundary").press("ArrowUp")
    assert points(page) == "1_1.25_1,-1_0_1"
    page.mouse.move(*spot(page, -1, 0))
    page.mouse.down()
    page.mouse.move(*spot(page, -2, -2), steps=3)
    page.mouse.up()
    moved = list(map(float, points(page).split(",")[1].split("_")))
    assert moved == pytest.approx([-2, -2, 1], abs=0.03)
    press(page, "remove")
    assert points(page) == "1_1.25_1"
    page.mouse.dblclick(*spot(page, 2, -2))
    assert points(page).count(",") == 1
    page.mouse.click(*spot(page, 1, 1.25))
    page.keyboard.press("Delete")
    assert "," not in points(page)


def test_the_limit_on_points_is_said_plainly(visit):
    page = visit("data=hand&points=" + ",".join(["0_0_0"] * 200))
    page.mouse.click(*spot(page, 2, 2))
    expect(page.locator("#notice")).to_have_text(
        "The picture holds at most 200 points. Remove one to place another."
    )


@pytest.mark.parametrize(
    ("typed", "weight"), [("0.5", 0.5), ("-1e-2", -0.01), (".25", 0.25), ("1.0", 1)]
)
def test_choosing_a_unit_and_typing_changes_its_weight(visit, typed, weight):
    page = visit("data=moons&hidden=3")
    type_weight(page, "7")
    page.locator("#units button").first.click()
    page.keyboard.type(typed)
    page.locator("#units button").last.click()
    settle(page)
    assert weights(page)[1] == 7
    page.locator("#units button").first.click()
    settle(page)
    assert weights(page)[1] == weight


@pytest.mark.parametrize(("typed", "weight"), [("5", 5), ("−3", -3), ("\uff0d\uff12", -2)])
def test_typing_during_play_arrives_whole(visit, typed, weight):
    page = visit("data=moons&hidden=3")
    press(page, "play")
    page.locator("#weights input").first.click()
    settle(page)
    page.keyboard.type(typed + "\n")
    press(page, "python")
    assert f"model.intercepts_[1][0] = {weight}.0\n    return" in page.text_content("#code")
    assert weights(page)[0] == weight


def test_what_is_no_number_is_named(visit):
    page = visit()
    page.locator("#weights input").first.fill("one")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text("“one” is not a number")


def test_a_reply_does_not_overwrite_a_setting_being_typed(visit):
    page = visit("hidden=3")
    page.fill("[name=hidden]", "8,")
    page.evaluate("document.getElementById('preset-hidden').click()")
    expect(page.locator("[name=data]")).to_have_value("xor")
    assert page.input_value("[name=hidden]") == "8,"


@pytest.mark.parametrize("ending", ["rate=0.3.", "rate=0.3).", "rate=0.3&solver=adom"])
def test_an_address_keeps_what_is_valid(visit, ending):
    page = visit(f"data=moons&hidden=3&{ending}")
    assert page.url.endswith("#data=moons&hidden=3&rate=0.3")
    assert ("'solver' must be" in page.inner_text("#notice")) == ("adom" in ending)


def test_the_command_opens_a_preset(browser):
    with playground("--preset adaline") as server, browser.new_context() as context:
        page = context.new_page()
        page.goto(server.address)
        expect(page.locator("#story")).to_have_text(PRESETS["adaline"].story)

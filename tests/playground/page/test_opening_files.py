"""The page asks about a file where `train` would need an option."""

import io

import pandas as pd
from browsing import press, settle, upload
from playwright.sync_api import expect
from tabs import MEASURES


def test_a_korean_workbook_is_asked_about_and_keeps_its_text(visit):
    page, table = visit(), MEASURES.set_axis(["키", "몸무게", "성별"], axis=1)
    table["성별"] = table["성별"].map({"low": "여자", "high": "남자"})
    cover = pd.DataFrame({"조사": ["기관", "방법"], "2020": ["학교", "설문"]})
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        cover.to_excel(writer, sheet_name="표지", index=False)
        table.to_excel(writer, sheet_name="자료", index=False)
    upload(page, "신체 검사.xlsx", book.getvalue())
    expect(page.locator("#reading-question")).to_contain_text("'표지', '자료'. Name one.")
    page.keyboard.type("자료\n")
    expect(page.locator("#legend")).to_contain_text("성별남자 (target −1)여자 (target 1)")
    assert page.locator("#weights span").all_inner_texts() == ["bias", "키", "몸무게"]
    assert "'신체 검사.xlsx' --sheet='자료'" in page.inner_text("#file-command")
    press(page, "preset-xor")
    page.go_back()
    expect(page.locator("[name=target]")).to_have_value("성별")
    press(page, "python")
    assert "columns = ['키', '몸무게', '성별']" in page.text_content("#code")


def test_a_warning_can_be_acted_on(visit):
    page, table = visit(), MEASURES.copy()
    table.loc[:4, "a"] = -200
    upload(page, "air.csv", table.to_csv(index=False).encode())
    expect(page.locator("#warnings")).to_contain_text("-200 may be a code for a missing value")
    press(page, "reading-options")
    page.keyboard.type("−200\n")
    expect(page.locator("#data-note")).to_contain_text("5 with missing values")
    expect(page.locator("#warnings")).to_be_empty()


def test_a_column_chosen_twice_is_refused_until_the_other_is_changed(visit):
    page = visit()
    upload(page, "t.csv", MEASURES.to_csv(index=False).encode())
    page.select_option("[name=across]", "b")
    expect(page.locator("#notice")).to_contain_text("'b' is chosen twice")
    assert "across=a&up=b" in page.url
    page.select_option("[name=up]", "a")
    settle(page)
    assert "across=b&up=a" in page.url
    expect(page.locator("#notice")).to_be_empty()

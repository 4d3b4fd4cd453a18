"""The report in a real browser: on a phone, and on paper."""

import re
from collections import Counter
from string import ascii_uppercase

import numpy as np
import pytest
from tabular import shop

from rosenblatt import train_table

pytestmark = pytest.mark.slow

# The words that lie on more than one line.
SPLIT_WORDS = """() => {
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), split = [];
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/[\\p{L}\\p{N}_.,]+/gu)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      if (range.getClientRects().length > 1) split.push(word[0]);
    }
  }
  return split;
}"""
# The sections that hold more than they show.
SCROLLING = """() => [...document.querySelectorAll("section, figure")]
  .filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.closest("section").id)"""
LABELS = {
    "numbers": None,
    "two classes": ["stayed_a_customer", "cancelled"],
    "five classes": [f"Chinstrap_penguin_{number}" for number in range(5)],
    "letters": list(ascii_uppercase),
    "long names": [f"Department_of_{letter}" for letter in ascii_uppercase],
}


@pytest.fixture(scope="module", params=LABELS)
def page(request, browser, tmp_path_factory):
    frame, amount = shop(800)
    names = {"price": "monthly_charges_in_dollars", "member": "PaperlessBilling"}
    frame, target = frame.drop(columns="review").rename(columns=names), amount * 1e6
    if labels := LABELS[request.param]:
        target = np.array(labels)[amount.argsort().argsort() * len(labels) // len(amount)]
    result = train_table(frame.assign(y=target), "y", effort=0.05, hidden=8, split="random")
    result.write_report(path := tmp_path_factory.mktemp("report") / "report.html")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(path.as_uri())
    yield page
    page.close()


def test_on_a_phone_no_word_splits(page):
    assert page.evaluate(SPLIT_WORDS) == []
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_on_paper_nothing_is_lost(page):
    pdfium = pytest.importorskip("pypdfium2")
    paper = pdfium.PdfDocument(page.pdf(format="A4"))
    # Only the text within each sheet's edges counts.
    printed = "".join(sheet.get_textpage().get_text_bounded() for sheet in paper)
    on_screen = page.evaluate("document.body.textContent")
    assert not Counter(re.findall(r"\w", on_screen)) - Counter(printed)
    # The longest bar is a block of blue, wider than any dot or line.
    pixels = np.vstack([sheet.render().to_numpy() for sheet in paper])[..., 2::-1]
    is_blue = (abs(pixels.astype(int) - (0x00, 0x72, 0xB2)) < 8).all(axis=2)
    assert np.lib.stride_tricks.sliding_window_view(is_blue, (4, 20)).all(axis=(2, 3)).any()
    paper.close()


def test_on_paper_no_section_overflows(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 800})  # A4, less its margins
    overflowing = page.evaluate(SCROLLING)
    page.emulate_media(media="null")
    page.set_viewport_size({"width": 390, "height": 800})
    assert overflowing == []

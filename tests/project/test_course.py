"""Each lesson works however a student enters it, and prints and draws what its page shows."""

import ast
import re

import pytest
from lessons import (
    COURSE,
    LESSONS,
    as_a_script,
    at_the_prompt,
    code_blocks,
    pictures,
    promised_output,
)

from rosenblatt.playground.presets import PRESETS

each_lesson = pytest.mark.parametrize("page", LESSONS, ids=lambda page: page.stem)


@each_lesson
@pytest.mark.parametrize(
    "enter", [at_the_prompt, pytest.param(as_a_script, marks=pytest.mark.slow)]
)
def test_a_lesson_prints_and_draws_what_its_page_shows(page, enter, tmp_path):
    assert enter("".join(code_blocks(page)), tmp_path) == promised_output(page)
    assert len(list(tmp_path.glob("*.png"))) == len(pictures(page)) > 0


@each_lesson
def test_each_block_is_whole_when_pasted_or_as_a_notebooks_cell(page):
    for block in code_blocks(page):
        # The prompt would wait for a blank line after an indented block, and a copy has none.
        assert isinstance(ast.parse(block).body[-1], ast.Expr | ast.Assign), block
        # A notebook closes a figure when its cell ends, and a window holds up the lines after it.
        if re.search(r"plot\.", block):
            assert block.endswith("pyplot.show()\n"), block


@each_lesson
def test_a_lesson_names_presets_that_exist(page):
    named = re.findall(r"rosenblatt playground --preset (\w+)", page.read_text("utf-8"))
    assert named
    assert set(named) <= set(PRESETS)


def test_the_contents_and_the_pictures_are_those_of_the_lessons():
    listed = re.findall(r"\]\((\d[^)]*)\)", (COURSE / "README.md").read_text("utf-8"))
    assert listed == [page.name for page in LESSONS] != []
    assert set(COURSE.glob("images/*")) == {path for page in LESSONS for path in pictures(page)}


def test_a_students_mishaps_would_be_noticed(tmp_path):
    code = (
        "for number in [1]:\n    print(number)\nprint(2)\n\n"
        "import warnings; warnings.warn('careful')\n"
        "from matplotlib import pyplot; pyplot.subplots(); pyplot.show()\n"
    )
    output = at_the_prompt(code, tmp_path)
    assert "SyntaxError" in output
    assert output.endswith("UserWarning: careful\n[empty axes]\n")

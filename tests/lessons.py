"""Enter the course's lessons as a student would.

`python tests/lessons.py [lesson.md ...]` redraws their pictures, and prints what they print.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

TESTS = Path(__file__).resolve().parent
COURSE = TESTS.parent / "docs/tutorial"
LESSONS = sorted(COURSE.glob("[0-9]*.md"))

_PICTURE = r"!\[[^\]]*\]\(([^)]*)\)"
# The prompts, and the echo of a line's value, are the interpreter's output and not the lesson's.
_QUIET_PROMPT = "import sys; sys.ps1 = sys.ps2 = ''; sys.displayhook = id; del sys"
# Python puts a warning's place before it and, in a script, the line of code after it.
_WARNING = re.compile(r"^[^\n]*:\d+: (\w*Warning: .*\n)(?:  \S.*\n)?", re.MULTILINE)


def code_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pictures(page):
    return [page.parent / path for path in re.findall(_PICTURE, page.read_text("utf-8"))]


def promised_output(page):
    """The page's `text` blocks, with a mark where each picture stands among them."""
    pattern = rf"^```text\n(.*?)^```|{_PICTURE}"
    found = re.findall(pattern, page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return "".join(text or "[picture]\n" for text, _ in found)


def at_the_prompt(code, folder):
    return _output_of(["-i", "-c", _QUIET_PROMPT], folder, code).removesuffix("\n")


def as_a_script(code, folder):
    (folder / "lesson.py").write_text(code, "utf-8")
    return _output_of(["lesson.py"], folder)


def _output_of(arguments, folder, typed=""):
    """All that a new interpreter prints, with its errors and warnings in their places."""
    paths = filter(None, [str(TESTS), os.environ.get("PYTHONPATH")])
    backend = {"MPLBACKEND": "module://picture_backend", "PYTHONPATH": os.pathsep.join(paths)}
    done = subprocess.run(
        [sys.executable, "-u", "-X", "utf8", *arguments],
        input=typed,
        env=os.environ | backend,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout
    return _WARNING.sub(r"\1", done.stdout)


def redraw(page):
    with tempfile.TemporaryDirectory() as folder:
        print(page.name, as_a_script("".join(code_blocks(page)), Path(folder)), sep="\n")
        for number, path in enumerate(pictures(page)):
            with Image.open(Path(folder) / f"{number}.png") as image:
                # A palette makes the file a third of the size.
                small = image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
                small.save(path, optimize=True)


if __name__ == "__main__":
    for lesson in map(Path, sys.argv[1:] or LESSONS):
        redraw(lesson)

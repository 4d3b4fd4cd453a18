"""MkDocs hooks that bring the README, the examples and the licence into the site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
# Links are written for GitHub. These are the ones that would leave the site.
LINKS = {
    r"\]\(docs/": "](",
    r"\]\((?:\.\./)?examples/(\w+)\.py\)": r"](examples.md#\1)",
    r"\]\((?:\.\./)?examples\)": "](examples.md)",
    r"\]\(LICENSE\)": "](licence.md)",
}


def read(path):
    return (ROOT / path).read_text("utf-8")


def on_files(files, config):
    programs = (
        f"## {path.stem}\n\n```python\n{read(path)}```\n"
        for path in sorted(ROOT.glob("examples/*.py"))
    )
    contents = {
        "index.md": read("README.md"),
        "examples.md": "\n".join(["# Examples\n\nThe programs in `examples/`.\n", *programs]),
        "licence.md": f"# Licence\n\n{read('LICENSE')}",
        "icon.svg": read("src/rosenblatt/playground/static/icon.svg"),
    }
    for name, content in contents.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown, **_):
    for pattern, replacement in LINKS.items():
        markdown = re.sub(pattern, replacement, markdown)
    return markdown

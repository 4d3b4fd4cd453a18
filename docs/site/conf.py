"""Sphinx's settings. Its source is the whole clone, so links work just as they do on GitHub."""

import shutil
from pathlib import Path

# The sidebar. A page that is not listed fails the build.
SECTIONS = {
    "Learn": ["tutorial/README", "tutorial/[0-9]*", "playground", "../examples/README"],
    "How to": ["customers", "prices", "scikit-learn", "export", "large-data", "clusters"],
    "Topics": ["perceptron", "networks", "tables", "inspection", "files"],
    "Reference": ["commands", "api", "model-format", "limits", "performance"],
    "Project": ["../CHANGELOG", "contributing", "architecture"],
}

project = html_title = "Rosenblatt"
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "examples/README.md"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
smartquotes = False  # since quoted words are often values to type

html_theme = "furo"
html_favicon = "../../src/rosenblatt/playground/static/icon.svg"
html_static_path, html_css_files = ["static"], ["site.css"]
html_copy_source = html_show_copyright = html_use_index = False


def add_sidebar(app, page, source):
    if page == root_doc:
        for caption, pages in SECTIONS.items():
            entries = "\n".join(f"docs/{each}" for each in pages)
            source[0] += (
                f"\n```{{toctree}}\n:hidden:\n:glob:\n:caption: {caption}\n{entries}\n```\n"
            )


def add_index(app, error):
    if not error:
        shutil.copy(Path(app.outdir, f"{root_doc}.html"), Path(app.outdir, "index.html"))


def setup(app):
    app.connect("source-read", add_sidebar)
    app.connect("build-finished", add_index)

site_name: Rosenblatt
site_description: Perceptrons and multilayer perceptrons for Python
use_directory_urls: false  # so that the site also opens from a folder
exclude_docs: hooks/
hooks: [docs/hooks/pages.py]
watch: [README.md, examples, src]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # or each page would fetch fonts from Google
  logo: icon.svg
  favicon: icon.svg
  features: [navigation.sections, navigation.footer]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default, primary: white}
    - {media: "(prefers-color-scheme: dark)", scheme: slate, primary: black}
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/hooks/as_imported.py]
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            merge_init_into_class: true

nav:
  - Home: index.md
  - Learn:
      - tutorial.md
      - playground.md
      - examples.md
  - How to:
      - customers.md
      - prices.md
      - scikit-learn.md
      - large-data.md
      - clusters.md
  - Topics:
      - perceptron.md
      - networks.md
      - tables.md
      - inspection.md
      - files.md
      - export.md
  - Reference:
      - commands.md
      - api.md
      - model-format.md
      - limits.md
      - performance.md
  - Project:
      - contributing.md
      - architecture.md
      - licence.md

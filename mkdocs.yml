site_name: audit
site_description: Tells suppression from erasure in unlearned models, and signs the report.
use_directory_urls: false  # so that site/index.html can be opened as a file

theme:
  name: readthedocs
  highlightjs: false  # it would be fetched from another host
  navigation_depth: 2
extra_css: [manual.css]

hooks: [scripts/reference.py]
markdown_extensions:
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Start:
      - What it is: index.md
      - Tutorial: tutorial.md
  - Guides:
      - guides/engineer.md
      - guides/officer.md
      - guides/researcher.md
  - Reference:
      - reference/commands.md
      - reference/spec.md
      - reference/report.md
      - reference/checks.md
      - reference/init.md
      - reference/records.md
      - reference/replies.md
      - reference/models.md
      - reference/classifiers.md
      - reference/history.md
      - reference/signing.md
      - reference/operations.md
      - reference/glossary.md
  - Method and validation:
      - method.md
      - validation.md
      - trials.md
      - performance.md
      - measurements.md
  - Contributing:
      - contributing/development.md
      - contributing/architecture.md
      - contributing/extending.md

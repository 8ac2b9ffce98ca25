# Settings for MkDocs. assemble.py adds the navigation and writes the result to build/site.yml,
# so the paths here are relative to build/.
site_name: kernelmean
docs_dir: manual
site_dir: site
use_directory_urls: false  # so that the site also opens from disk

theme:
  name: material
  font: false  # fonts would be fetched from another host
  features: [content.code.copy, navigation.footer, navigation.indexes]

extra_css: [style.css]

validation:
  not_found: warn
  anchors: warn

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../src]
          options:
            docstring_section_style: list
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              warn_missing_types: false
              warn_unknown_params: false  # it rejects "x, y:"; tests/test_docstrings.py checks these
            extensions: [../docs/site/griffe_extension.py]
            filters: ["!^_", "^__call__$"]
            line_length: 80
            members_order: source
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

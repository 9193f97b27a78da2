site_name: Banach
site_description: Operator learning from a typed spec
theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

exclude_docs: |
  __pycache__/
  /*.py

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_signature_annotations: true
            separate_signature: true
            members_order: source
            filters: public
            extensions: [docs/lazy_exports.py]

nav:
  - Home: index.md
  - tutorial.md
  - Your data:
      - your-data.md
      - drafting.md
      - formats.md
      - tables.md
      - meshes.md
      - time.md
      - physics.md
  - Training:
      - methods.md
      - python.md
      - training.md
      - tuning.md
      - watching.md
      - fine-tuning.md
      - hardware.md
      - hamilton-jacobi.md
      - optimal-control.md
  - Using a model:
      - scores.md
      - diagnosing.md
      - predicting.md
      - intervals.md
      - export.md
  - Examples:
      - examples/labelled-netcdf.md
      - examples/parameter-table.md
      - examples/vtu-to-paraview.md
      - examples/forecast.md
      - examples/fine-tuning.md
      - examples/inverse-design.md
  - Extending:
      - plugins.md
      - plugin-roles.md
      - checking.md
      - architecture.md
  - Reference:
      - specs.md
      - reference.md
      - api.md
      - api-helpers.md
      - theory.md
      - limits.md
      - glossary.md
  - Benchmarks:
      - benchmarks.md
      - benchmarks-methods.md
      - benchmarks-time.md
      - benchmarks-physics.md
      - benchmarks-theory.md
      - benchmarks-hamilton-jacobi.md

# These hooks use the tools of the active environment: pip install -e ".[dev]"
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi]
      - id: import-linter
        name: import layers
        entry: lint-imports
        language: system
        files: ^(core|plugins)/
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(core|plugins)/
        pass_filenames: false

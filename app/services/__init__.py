"""What the federation does, one package a feature. The API, the pages and the command line all call these.

A service function takes an open transaction (`Reading` or `Writing`, from `core.archive`), and whoever
opened it commits. Inputs are pydantic models, results are plain dataclasses, and a refusal is a
`RefusalError`. Nothing here knows HTTP.

A package imports only those below it, in the order that pyproject.toml gives.

Begin with `core.archive` for the transactions, and then read `clubs`, which is the smallest whole feature.
"""

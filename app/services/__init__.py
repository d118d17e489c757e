"""What the federation does, one module a job. The API, the pages and the command line all call these.

A service function takes an open transaction (`Reading` or `Writing`, from `archive`), and whoever
opened it commits. Inputs are pydantic models, results are plain dataclasses, and a refusal is a
`RefusalError`. Nothing here knows HTTP.
"""

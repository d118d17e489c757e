"""What the API and the pages share: limits, error responses, uploads and downloads, and the cache of answers.

Routes are left to `app.api` and `app.web`.
"""

"""What the API and the pages share: limits, headers, errors, uploads and downloads, readers' turns, and the metrics.

Routes are left to `app.api` and `app.web`.

Terms: a *visitor* is a reader who has not signed in. The *helper* is a worker's second process, and a *job* is a file
or a comparison that it works out.
"""

"""What the API and the pages share: limits, headers, errors, uploads and downloads, the lane, and the metrics.

Routes are left to `app.api` and `app.web`.

Terms: a request is *costly* if it asks for a file, a past list or a comparison. The *lane* answers those one at a time,
in a *helper* process. The *shelf* keeps finished answers until the archive changes.
"""

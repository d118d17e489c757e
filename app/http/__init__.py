"""What the API and the pages share: limits, headers, errors, downloads, readers' turns, and the metrics.

The routes themselves are left to `app.api` and `app.web`.

Terms: a *worker* is one process that serves requests. A *visitor* is a reader who has not signed in. The *helper* is a
worker's second process, and a *job* is a file or a comparison that it works out. A *turn* is the right to run, and a
*slot* is room to wait for one.

Begin with `guard`, which every request passes, and then `routes`. A read goes on to `readers`.
"""

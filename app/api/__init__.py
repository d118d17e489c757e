"""The JSON API under /api/v1.

A route gets one transaction and calls a service. The rules and the SQL are left to `app.services`, and what the API
shares with the pages to `app.http`.

Terms: a *thing* is what has an address with an id, such as /events/3. A *key* is a request's `Idempotency-Key`, and
a *retry* is a request with a key that has been answered before.

Begin with `routes/matches.py` for some routes, and then `route`, which says how their functions are called.
"""

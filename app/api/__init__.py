"""The JSON API under /api/v1.

A route gets one transaction and calls a service: see `route`. It holds no rules and no SQL.
"""

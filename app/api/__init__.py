"""The JSON API under /api/v1.

A route opens one transaction, calls a service, and commits before its response leaves. It holds no
rules and no SQL.
"""

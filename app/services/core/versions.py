"""Versions, so that nobody overwrites a change that they have not seen."""

from collections.abc import Collection
from hashlib import sha256

from app.faults import StaleError, fault

Versions = Collection[int] | None
"""The versions that a change may be made to. None is any."""


def version_of(*facts: object) -> int:
    """For a thing that keeps no count of its changes: a number that follows its facts."""
    return int(sha256(repr(facts).encode()).hexdigest()[:7], 16)


def require_version(present: int, versions: Versions) -> None:
    if versions is not None and present not in versions:
        raise StaleError(fault("stale_edit", "Someone has changed this since you read it. Read it again, then retry."))

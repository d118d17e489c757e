"""The versions that ETags count, so that nobody overwrites a change that they have not seen."""

from collections.abc import Collection
from hashlib import sha256

from app.faults import Fault, StaleError, fault

STALE = fault("stale_edit", "Something has changed since you read this. Look it over again, and then retry.")
Versions = Collection[int] | None
"""The versions that a change may be made to. None is any."""


def version_of(*facts: object) -> int:
    """Return a version number that is a hash of the facts, for a thing that keeps no count of its changes."""
    return int(sha256(repr(facts).encode()).hexdigest()[:7], 16)


def require_version(present: int, versions: Versions, stale: Fault = STALE) -> None:
    """Raise `StaleError` unless the present version is among `versions`. None allows any version."""
    if versions is not None and present not in versions:
        raise StaleError(stale)

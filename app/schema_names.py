"""Names in the OpenAPI schema outlive the names in the code, since generated clients use them."""

from collections.abc import Callable
from typing import TypeVar

_Class = TypeVar("_Class", bound=type)


def schema_name(name: str) -> Callable[[_Class], _Class]:
    """Publish a class under the name that a release gave it. Add that name to `app._moved` too."""

    def rename(kind: _Class) -> _Class:
        kind.__name__ = kind.__qualname__ = name
        if rebuild := getattr(kind, "model_rebuild", None):  # A pydantic model has noted its name already.
            rebuild(force=True)
        return kind

    return rename

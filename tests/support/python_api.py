"""The names that the package offers to programs, with their arguments.

`python -m tests.support.python_api FILE` writes a release's list: see docs/development.md.
"""

import ast
import dataclasses
import inspect
import json
import sys
from enum import Enum
from importlib import import_module
from pathlib import Path

import app

_UNPROMISED = ("api", "web", "http", "helper", "cli", "db")


def _defined_in(body):
    """The public names that some statements define, leaving out imports."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names = [node.name]
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = getattr(node, "targets", None) or [node.target]
            names = [each.id for target in targets for each in ast.walk(target) if isinstance(each, ast.Name)]
        else:
            continue
        yield from (name for name in names if not name.startswith("_"))


def arguments(function):
    """`a`, `b=` where it has a default, `*c`, and `*,d` where it must be given by name."""
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "*,"}
    return [
        marks.get(each.kind.name, "") + each.name + ("" if each.default is each.empty else "=")
        for each in inspect.signature(function).parameters.values()
    ]


def members(kind):
    """The public attributes that a class has from our own code."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith("app.")]
    names = {name for base in ours for name in (*vars(base), *vars(base).get("__annotations__", ()))}
    return {name for name in names if not name.startswith(("_", "model_"))} | set(getattr(kind, "__members__", ()))


def _takes_arguments(value):
    if inspect.isclass(value):
        is_built = dataclasses.is_dataclass(value) or issubclass(value, tuple) or hasattr(value, "model_fields")
        return not issubclass(value, Enum) and (is_built or inspect.isfunction(value.__init__))
    return inspect.isroutine(inspect.unwrap(value)) if callable(value) else False


def describe(path, value):
    """Each name, and each member of a class, with its arguments or None."""
    yield path, arguments(value) if _takes_arguments(value) else None
    if inspect.isclass(value) and value.__module__.startswith("app."):
        for name in sorted(members(value)):
            method = inspect.getattr_static(value, name, None)
            is_method = inspect.isfunction(method) or isinstance(method, classmethod)
            yield f"{path}.{name}", arguments(getattr(value, name)) if is_method else None


def offered():
    root, found = Path(app.__file__).parent, {}
    for file in sorted(root.rglob("*.py")):
        parts = [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]
        if parts and (parts[0] in _UNPROMISED or parts[0].startswith("_")):
            continue
        module = import_module(".".join(["app", *parts]))
        names = [*_defined_in(ast.parse(file.read_text("utf-8")).body), *vars(module).get("__all__", ())]
        found[module.__name__] = {
            path: shape for name in names for path, shape in describe(name, getattr(module, name))
        }
    return found


if __name__ == "__main__":
    lines = [
        f"{json.dumps(module)}: {{"
        + ",".join(f"\n  {json.dumps(name)}: {json.dumps(shape)}" for name, shape in names.items())
        + "\n}"
        for module, names in offered().items()
    ]
    Path(sys.argv[1]).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

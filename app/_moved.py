"""Import paths and names from earlier releases, which go on working. Our own code uses none of them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

MOVED = {
    # A module that is gone: the module that took its place.
    "services.actors": "services.core.actors",
    "services.anonymising": "services.players.anonymising",
    "services.archive": "services.core.archive",
    "services.audit": "services.core.audit",
    "services.backups": "services.operations.backups",
    "services.demo": "services.operations.demo",
    "services.editions": "services.lists.editions",
    "services.exports": "services.lists.exports",
    "services.fields": "services.core.fields",
    "services.idempotency": "services.matches.idempotency",
    "services.identity": "services.players.identity",
    "services.imports.occasions": "services.imports.event_lookup",
    "services.imports.people": "services.imports.player_lookup",
    "services.match_reports": "services.matches.checking",
    "services.match_views": "services.matches.views",
    "services.merging": "services.players.merging",
    "services.notices": "formats.findings",
    "services.open_data": "services.lists.open_data",
    "services.paging": "services.core.paging",
    "services.profiles": "services.lists.profiles",
    "services.rankings": "services.lists.rankings",
    "services.reports": "services.lists.reports",
    "services.secrets": "services.core.secrets",
    "services.sign_in": "services.accounts.sign_in",
    "services.timeline": "services.ledger.order",
    "services.transcript_reports": "formats.transcript_check",
    "services.transcripts": "services.matches.transcripts",
    "services.verification": "services.operations.verification",
    # A module that became a package: the modules that hold its names.
    "services.accounts:*": "services.accounts.register",
    "services.clubs:*": "services.clubs.register",
    "services.events:*": "services.events.register",
    "services.ledger:*": "services.ledger.ratings",
    "services.matches:*": "services.matches.recording",
    "services.players:*": (
        "services.players.register services.players.openings services.players.searching services.players.duplicates"
    ),
    # A name that one of today's modules has lost: what it is called now.
    "formats.findings:Notice": "formats.findings:JsonFault",
    "formats.sheets.cells:Who": "formats.sheets.cells:WrittenPlayer",
    "formats.sheets.cells:round_number": "tournament.rounds:round_number",
    "formats.sheets.sheet:Kind": "formats.sheets.sheet:SheetKind",
    "formats.tables.table:Kind": "formats.tables.table:ColumnKind",
    "formats.transcript_check:TranscriptReport": "formats.transcript_check:TranscriptCheck",
    "main:check_health": "api.routes.operations:check_health",
    "rules.scoring:Kind": "rules.scoring:GameKind",
    "services.imports.event_lookup:Occasion": "services.imports.event_lookup:EventDay",
    "services.imports.player_lookup:Cast": "services.imports.player_lookup:PlayerLookup",
    "services.imports.receipts:undo": "services.imports.undoing:undo",
    "services.ledger:Book": "services.ledger.ratings:RunningStandings",
    "services.ledger:strike": "services.ledger.ratings:drop_standings",
    "services.lists.editions:m": "services.lists.reports:m",
    "services.lists.open_data:m": "services.lists.reports:m",
    "services.lists.reports:ClassReport": "services.lists.event_reports:ClassReport",
    "services.lists.reports:EventReport": "services.lists.event_reports:EventReport",
    "services.lists.reports:event_report": "services.lists.event_reports:event_report",
    "services.matches.checking:MatchReport": "services.matches.checking:NewMatch",
    "services.players.identity:Known": "services.players.identity:KnownPlayer",
}


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}


class _WithOldNames(ModuleType):
    """A module's own `__getattr__` would do the same, but would make mypy accept any name in it."""

    def _old_names(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for old, new in MOVED.items():
            module, _, name = f"app.{old}".partition(":")
            if module == self.__name__ and name == "*":
                for holder in new.split():
                    found |= _public(import_module(f"app.{holder}"))
            elif module == self.__name__:
                holder, _, new_name = new.partition(":")
                found[name] = getattr(import_module(f"app.{holder}"), new_name)
        return found

    def __getattr__(self, name: str) -> Any:
        is_loading = getattr(self.__spec__, "_initializing", False)
        if not name.startswith("_") and not is_loading and name in (found := self._old_names()):
            return found[name]
        raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}", name=name, obj=self)

    @property
    def __all__(self) -> list[str]:
        return sorted(self._old_names() | _public(self))


class _Loader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _WithOldNames(spec.name)


class _Alias(SourceFileLoader):
    """Puts the module that `path` names in the place of the one that was asked for."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(self.path)


class Finder:
    _HAVE_OLD_NAMES = frozenset(f"app.{old.partition(':')[0]}" for old in MOVED if ":" in old)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name.startswith("app.") and (new := MOVED.get(name.removeprefix("app."))):
            return ModuleSpec(name, _Alias(name, f"app.{new}"))
        if name in self._HAVE_OLD_NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _Loader(name, spec.origin)
            return spec
        return None

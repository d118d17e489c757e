"""The command `doctor`, which says what an installation lacks."""

from contextlib import closing
from typing import TYPE_CHECKING

import typer

from app.cli.common import AsJson, to_json
from app.faults import InvalidError, join_phrases, phrase

if TYPE_CHECKING:
    from app.services.operations.doctor import Diagnosis

commands = typer.Typer()

_MARKS = {"ok": "ok", "warning": "WARNING", "risk": "AT RISK", "unchecked": "?"}
_MARK_WIDTH = 9


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Say what the installation lacks, and what to do. It changes nothing. Exits with 1 if the archive is at risk."""
    diagnosis = _examine()
    if as_json:
        print(to_json(diagnosis))
    else:
        _print_diagnosis(diagnosis)
    if diagnosis.at_risk:
        raise typer.Exit(1)


def _examine() -> "Diagnosis":
    """Examine the archive that the settings name. Settings that cannot be read are a finding too."""
    from app.http import proxy_check
    from app.services.core.archive import Archive
    from app.services.operations.doctor import Check, diagnose, examine_unopened
    from app.settings import load_settings

    try:
        archive = Archive(load_settings())
    except InvalidError as error:
        message = join_phrases([found.text for found in error.faults])
        advice = phrase("The service cannot start until that is put right, in nbf-rating.env or in the environment.")
        return diagnose(Check("database", "risk", message, advice))
    with closing(archive):
        return examine_unopened(archive, proxy_check.probe_public_address(archive.settings))


def _print_diagnosis(diagnosis: "Diagnosis") -> None:
    """Print a line for each check, with its advice below it, and then the verdict."""
    from app.services.operations.doctor import TITLES

    for check in diagnosis.checks:
        print(f"{_MARKS[check.state]:<{_MARK_WIDTH}}{TITLES[check.topic]}: {check.message}")
        if check.advice:
            print(f"{'':<{_MARK_WIDTH}}{check.advice}")
    if diagnosis.at_risk:
        print("\nThe archive is at risk.")
    else:
        print("\nNothing puts the archive at risk.")

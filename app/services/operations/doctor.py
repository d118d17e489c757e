"""Say what an installation lacks, and what to do about it. Nothing is created, migrated or written.

A *check* looks at one topic. It finds a *risk* where the archive could be lost or is wrong, and gives a *warning* where
something else is lacking. Whoever asks supplies the check of the proxy, since that takes HTTP. Begin with `examine`.
"""

import os
import shutil
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import PlainSerializer, PlainValidator

from app import disk
from app.db import schema
from app.faults import (
    ConflictError,
    InvalidError,
    NotFoundError,
    Phrase,
    RefusalError,
    UnavailableError,
    join_phrases,
    phrase,
)
from app.formats import backup_file
from app.services import accounts
from app.services.core import mail_queue
from app.services.core.actors import OPERATOR, Actor, Permission, Role
from app.services.core.archive import Archive, Reading
from app.services.core.backup_files import dated_in
from app.services.core.backups import OWN_OCCASIONS
from app.services.mail import sending
from app.services.operations import fetching, verification
from app.settings import Settings

Topic = Literal["database", "address", "proxy", "backup", "copy", "disk", "mail", "admins", "ratings"]
State = Literal["ok", "warning", "risk", "unchecked"]
_Text = Annotated[Phrase, PlainValidator(lambda text: text), PlainSerializer(str, return_type=str)]
"""It stays a `Phrase` for the pages, and is English in JSON."""

TITLES: dict[Topic, Phrase] = {
    "database": phrase("Database"),
    "address": phrase("Public address"),
    "proxy": phrase("Proxy"),
    "backup": phrase("Newest backup"),
    "copy": phrase("Copy on another machine"),
    "disk": phrase("Disk"),
    "mail": phrase("Mail"),
    "admins": phrase("Second admin"),
    "ratings": phrase("Ratings"),
}

_OLDEST_COPY = timedelta(days=8)
"""A weekly fetch will do."""
_MEGABYTE = 1_000_000
_LEAST_SPARE_BYTES = 20 * _MEGABYTE
_AMPLE_SPARE_BYTES = 500 * _MEGABYTE
_RESTORE_ADVICE = phrase("Restore the newest good backup, as docs/backups.md says. Keep the present database.")


@dataclass(frozen=True, slots=True)
class Check:
    """What was found about one topic. `advice` says what to do, where something is lacking."""

    topic: Topic
    state: State
    message: _Text
    advice: _Text | None = None


@dataclass(frozen=True, slots=True)
class Diagnosis:
    """One check for each topic, and whether any of them has found the archive at risk."""

    at_risk: bool
    checks: list[Check]


def examine(tx: Reading, reader: Actor, proxy: Check) -> Diagnosis:
    """Check every topic, in a database of this release. Only an admin may ask.

    It replays every match and reads a whole backup, so it is costly. It takes no lock.
    """
    reader.authorise(Permission.MAINTAIN)
    return diagnose(
        _check_database(tx),
        _check_address(tx.settings),
        proxy,
        _check_backup(tx),
        _check_copy(tx),
        _check_disk(tx.archive),
        _check_mail(tx),
        _check_admins(tx),
        _check_ratings(tx),
    )


def examine_unopened(archive: Archive, proxy: Check) -> Diagnosis:
    """Check what can be checked of an archive whose database may be missing, away, or of another release."""
    try:
        archive.require_existing()
        with archive.reading() as tx:
            if schema.is_current(tx.db):
                return examine(tx, OPERATOR, proxy)
        database = Check(
            "database",
            "risk",
            phrase("The database is of an earlier release, so this release is not serving it or backing it up."),
            phrase("Start the service, which takes a backup and upgrades it. Then ask again."),
        )
    except RefusalError as error:
        database = Check("database", "risk", error.faults[0].text, _advise_on_database(archive, error))
    except OSError as error:
        message = phrase("{file} cannot be read: {cause}", file=error.filename, cause=error.strerror)
        database = Check("database", "risk", message, _advise_on_database(archive, error))
    return diagnose(database, _check_address(archive.settings), proxy, _list_backups(archive), _check_disk(archive))


def diagnose(*checks: Check) -> Diagnosis:
    """Return the diagnosis that these checks give. A topic that has none is listed as unchecked."""
    by_topic = {check.topic: check for check in checks}
    unchecked = phrase("This cannot be checked until the database can be read.")
    listed = [by_topic.get(topic) or Check(topic, "unchecked", unchecked) for topic in get_args(Topic)]
    return Diagnosis(any(check.state == "risk" for check in checks), listed)


def age_in_words(age: timedelta) -> Phrase:
    """Return a length of time in minutes, or from two hours in hours, or from two days in days."""
    minutes = max(age // timedelta(minutes=1), 0)
    if age < timedelta(hours=2):
        return phrase("{count:minute|minutes}", count=minutes)
    if age < timedelta(days=2):
        return phrase("{count:hour|hours}", count=minutes // 60)
    return phrase("{count:day|days}", count=age.days)


# The database


def _check_database(tx: Reading) -> Check:
    """Check that the database takes writes, and that a SQLite file is undamaged."""
    try:
        tx.archive.check_health()
    except disk.TempFolderFullError:
        pass  # That is for the check of the disk.
    except UnavailableError as error:
        advice = phrase("Fetch a backup now. Then make room on the disk, or let the service's user write again.")
        return Check("database", "risk", error.faults[0].text, advice)
    file = tx.archive.database.file
    if file is None:
        return Check("database", "ok", phrase("PostgreSQL answers, and takes writes."))
    verdict = tx.db.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    if verdict != "ok":
        damage = phrase("{file} is damaged: {cause}", file=file.path, cause=" ".join(verdict.split()))
        return Check("database", "risk", damage, _RESTORE_ADVICE)
    return Check("database", "ok", phrase("{file} is undamaged, and takes writes.", file=file.path))


def _advise_on_database(archive: Archive, error: RefusalError | OSError) -> Phrase:
    """Return what to do about a database that could not be opened."""
    if isinstance(error, NotFoundError):
        return phrase(
            "Run this in the service's own folder. If the archive is lost, restore a backup before you serve."
        )
    if isinstance(error, ConflictError):
        return phrase("Install the release that last served this database, or a newer one.")
    if archive.database.file:
        return phrase(
            "Run this as the service's own user, and check the disk. If {file} is damaged, restore a backup.",
            file=archive.database.file.path,
        )
    return phrase("Check that PostgreSQL runs, and that NBF_DATABASE_URL has the right host, user and password.")


def _check_ratings(tx: Reading) -> Check:
    """Check that the stored ratings, statements and places equal a full replay."""
    result = verification.verify(tx)
    if result.difference_count:
        message = phrase(
            "A full replay gives {count:difference|differences} from what is stored. {first}",
            count=result.difference_count,
            first=result.differences[0].text,
        )
        advice = phrase(
            "Run “nbf-rating verify --repair” on the server. A backup with wrong ratings cannot be restored."
        )
        return Check("ratings", "risk", message, advice)
    message = phrase("The ratings from {count:match|matches} equal a full replay.", count=result.matches)
    return Check("ratings", "ok", message)


# Backups


def _check_backup(tx: Reading) -> Check:
    """Check that the service's own backups do not fail and are not overdue, and that the newest is whole."""
    folder = tx.archive.backups.path
    health = tx.archive.backups.health(tx.db)
    mend = phrase("Make room in {folder} and let the service write there, or set NBF_BACKUP_FOLDER.", folder=folder)
    take_one = phrase("See that the service runs, and choose Back up now under Backups.")
    if health.failure:
        return Check("backup", "risk", phrase("The backups fail: {cause}", cause=health.failure.cause), mend)
    if not _can_be_written_to(folder):
        return Check("backup", "risk", phrase("The backup folder cannot be written to."), mend)
    if health.newest is None:
        return Check("backup", "risk", phrase("{folder} has no backup of this archive.", folder=folder), take_one)
    if _is_damaged(health.newest.path):
        return Check("backup", "risk", phrase("The backup {file} is damaged.", file=health.newest.path), take_one)
    age = age_in_words(tx.now - health.newest.written_at)
    if health.is_overdue:
        return Check("backup", "risk", phrase("A backup is overdue. The newest is {age} old.", age=age), take_one)
    return Check("backup", "ok", phrase("The newest backup is {age} old.", age=age))


def _can_be_written_to(folder: Path) -> bool:
    """Return whether this process could put a file in the folder, after creating that if it is missing."""
    existing = _nearest_existing(folder)
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


def _is_damaged(backup: Path) -> bool:
    """Return whether a backup cannot be read to its end, or has the wrong checksum."""
    try:
        with backup.open("rb") as file:
            backup_file.check(file)
    except FileNotFoundError:  # The service has just replaced it with a newer one.
        return False
    except (OSError, InvalidError):
        return True
    return False


def _list_backups(archive: Archive) -> Check:
    """Say what the backup folder holds, where there is no database to compare that with."""
    folder = archive.backups.path
    count = len(dated_in(folder, *OWN_OCCASIONS))
    if not count:
        return Check("backup", "unchecked", phrase("No backup can be seen in {folder}.", folder=folder))
    message = phrase("{folder} holds {count:backup|backups}.", folder=folder, count=count)
    return Check("backup", "unchecked", message)


def _check_copy(tx: Reading) -> Check:
    """Check that a backup has left the machine in the last week."""
    advice = phrase(
        "Download a backup under Backups. That page also says how another machine can fetch one each night."
    )
    fetch = fetching.last_fetch(tx)
    if fetch is None:
        return Check("copy", "risk", phrase("No backup has been fetched from this machine."), advice)
    age = tx.now - fetch.at
    if age < -timedelta(hours=1):
        return Check(
            "copy", "risk", phrase("The last fetch is dated in the future, so a clock has been wrong."), advice
        )
    message = phrase("{name} fetched a backup {age} ago.", name=fetch.by, age=age_in_words(age))
    if age > _OLDEST_COPY:
        return Check("copy", "risk", message, advice)
    return Check("copy", "ok", message)


# The machine


def _check_disk(archive: Archive) -> Check:
    """Check the room for backups, for a SQLite file to be copied in an upgrade, and for temporary files."""
    backups = [file.path for file in dated_in(archive.backups.path, *OWN_OCCASIONS)]
    needs = {archive.backups.path: 2 * max(map(_size_of, backups), default=0)}
    if file := archive.database.file:
        needs[file.path] = 2 * _size_of(file.path)
    free = {path: shutil.disk_usage(_nearest_existing(path)).free for path in needs}
    tightest = min(needs, key=lambda path: free[path] - needs[path])
    spare = free[tightest] - needs[tightest]

    message = phrase("The disk of {path} has {free} MB free.", path=tightest, free=free[tightest] // _MEGABYTE)
    lacking = (_AMPLE_SPARE_BYTES - spare) // _MEGABYTE + 1
    advice = phrase("Free at least {size} MB more, or get a larger disk.", size=lacking)
    if spare < _LEAST_SPARE_BYTES:
        return Check("disk", "risk", message, advice)
    try:
        disk.check_temp_folder()
    except disk.TempFolderFullError as error:
        return Check("disk", "warning", error.faults[0].text, phrase("Make room there, or name another in TMPDIR."))
    if spare < _AMPLE_SPARE_BYTES:
        return Check("disk", "warning", message, advice)
    if not archive.database.file:
        message = phrase("{room} PostgreSQL's own disk cannot be seen from here.", room=message)
    return Check("disk", "ok", message)


def _nearest_existing(path: Path) -> Path:
    """Return the path if this process can see it, and otherwise the nearest folder above it that it can."""
    candidates = (path, *path.parents)
    return next(each for each in candidates if os.path.exists(each))  # noqa: PTH110  `Path.exists` may raise.


def _size_of(path: Path) -> int:
    """Return a file's size in bytes, or 0 if it cannot be seen."""
    try:
        return path.stat().st_size
    except OSError:
        return 0


# Reaching people


def _check_address(settings: Settings) -> Check:
    """Check that the site has a public address, and that it begins with https."""
    advice = phrase("Set NBF_PUBLIC_URL in nbf-rating.env to the site's https address, and restart the service.")
    if not settings.public_url:
        message = phrase("No public address is set, so the commands' links begin with {url}.", url=settings.site_url)
        return Check("address", "warning", message, advice)
    if not settings.public_url.startswith("https://"):
        message = phrase("{url} is not https, so passwords and tokens can be read on the way.", url=settings.site_url)
        return Check("address", "warning", message, advice)
    return Check("address", "ok", phrase("Links begin with {url}.", url=settings.site_url))


def _check_mail(tx: Reading) -> Check:
    """Check that mail is set up, that none fails, and that an admin can be reached."""
    if not tx.settings.sends_mail:
        return Check(
            "mail",
            "warning",
            phrase("Mail is not set up, so nobody is told when something fails or waits."),
            phrase("Set NBF_SMTP_URL and NBF_MAIL_FROM in nbf-rating.env, and restart the service."),
        )
    state = sending.mail_state(tx)
    lacks = []
    advice = []
    if state.failure:
        lacks.append(phrase("A mail has not been sent: {cause}.", cause=state.failure))
        advice.append(phrase("If that lasts, check NBF_SMTP_URL and NBF_MAIL_FROM with the mail provider."))
    if tx.db.scalar(mail_queue.reachable_admins()) is None:
        lacks.append(phrase("No admin has a mail address, so nobody is told when the backups fail."))
        advice.append(phrase("Give your address under My account, and follow the link."))
    if lacks:
        return Check("mail", "warning", join_phrases(lacks), join_phrases(advice))
    if state.last_sent_at is None:
        return Check("mail", "ok", phrase("Mail is set up. There has been none to send in the last week."))
    age = age_in_words(tx.now - state.last_sent_at)
    return Check("mail", "ok", phrase("The latest mail was sent {age} ago.", age=age))


def _check_admins(tx: Reading) -> Check:
    """Check that two admins can sign in. One who has only a token is a program, and can take over nothing."""
    admins = [user for user in accounts.list_users(tx, OPERATOR) if user.role is Role.ADMIN and not user.disabled]
    names = [admin.name for admin in admins if admin.has_password]
    if not names:
        advice = phrase("Run “nbf-rating user link NAME” on the server, and set a password with the link.")
        return Check("admins", "warning", phrase("No admin has a password yet."), advice)
    if len(names) == 1:
        advice = phrase("Under Users, make another person an admin, and see that they set a password.")
        return Check("admins", "warning", phrase("{name} is the only admin who can sign in.", name=names[0]), advice)
    return Check("admins", "ok", phrase("These admins can sign in: {names}.", names=", ".join(names)))

"""What an operator can set, in the environment or in the file nbf-rating.env, and the fixed time zone."""

import os
import re
from difflib import get_close_matches
from io import StringIO
from ipaddress import ip_network
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from dotenv.parser import Binding, parse_stream
from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app import smtp
from app.faults import Fault, InvalidError, fault

OSLO = ZoneInfo("Europe/Oslo")
"""The federation's time zone, which decides what "today" is."""
SETTINGS_FILE = Path("nbf-rating.env")
"""In the working folder."""


class Settings(BaseSettings):
    """The operator's settings. docs/settings.md says what each one does.

    The class reads only the environment. `load_settings` reads the file too.
    """

    model_config = SettingsConfigDict(env_prefix="NBF_", env_ignore_empty=True, frozen=True, hide_input_in_errors=True)

    database_url: str = Field(default="sqlite:///nbf-rating.db", repr=False)
    backup_folder: Path | None = None
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    start_rating: float | None = Field(default=None, ge=0, le=5000)
    min_matches: int | None = Field(default=None, ge=0, le=1_000_000)
    active_years: int | None = Field(default=None, ge=1, le=100)
    lock_wait_seconds: float = Field(default=30, gt=0, le=3600)
    session_hours: float = Field(default=12, gt=0, le=24 * 365)
    submission_days: float = Field(default=30, gt=0, le=3650)
    report_days: int = Field(default=30, ge=0, le=36_500)
    max_pending: int = Field(default=20, ge=1)
    public_url: str | None = None
    forwarded_allow_ips: str | None = Field(default=None, validation_alias="FORWARDED_ALLOW_IPS")
    smtp_url: str | None = Field(default=None, repr=False)
    mail_from: str | None = Field(default=None, validate_default=True)
    costly_limit: int = Field(default=150, ge=0)
    cache_megabytes: int = Field(default=200, ge=0)
    helper: bool = True
    request_log: bool = True
    demo: bool = False

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        """Refuse a host that is written as a URL, or with a port."""
        if not re.fullmatch(r"[\w.:%-]+", host) or host.count(":") == 1:
            raise ValueError("It must be like 127.0.0.1 or 0.0.0.0. The site's address belongs in NBF_PUBLIC_URL")
        return host

    @field_validator("public_url")
    @classmethod
    def _check_public_url(cls, url: str | None) -> str | None:
        """Refuse an address that is more, or less, than a scheme, a host and perhaps a port."""
        if url is not None and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", url):
            raise ValueError("It must be like https://rating.example.org, with nothing after the host and the port")
        return url

    @field_validator("backup_folder")
    @classmethod
    def _expand_home(cls, folder: Path | None) -> Path | None:
        """Return the folder with ~ as the home folder. Refuse one with a variable, which no shell has filled in."""
        if folder is None:
            return None
        if re.search(r"^\$|\$\{|^%\w+%", str(folder)):
            raise ValueError("A variable such as $HOME is not filled in. Write the whole path")
        return Path(os.path.expanduser(folder))  # noqa: PTH111  (Path's own raises for an unknown user.)

    @field_validator("forwarded_allow_ips")
    @classmethod
    def _check_proxies(cls, proxies: str | None) -> str | None:
        """Refuse a proxy that is neither an IP address nor a network. uvicorn would silently never trust it."""
        if proxies is not None and proxies != "*":
            for proxy in proxies.split(","):
                ip_network(proxy.strip())
        return proxies

    @field_validator("smtp_url")
    @classmethod
    def _check_mail_server(cls, url: str | None) -> str | None:
        """Refuse a mail server's URL that cannot be used."""
        if url:
            smtp.MailServer.from_url(url)
        return url

    @field_validator("mail_from")
    @classmethod
    def _check_sender(cls, sender: str | None, info: ValidationInfo) -> str | None:
        """Refuse a sender that is no address, and a mail server without a sender."""
        if sender or info.data.get("smtp_url"):
            smtp.sender_address(sender or "")
        return sender

    @property
    def sends_mail(self) -> bool:
        """Return whether the service has a mail server to send through."""
        return bool(self.smtp_url)

    @property
    def own_url(self) -> str:
        """Return the address at which a browser on the server's own machine reaches it, with no final slash."""
        host = self.host
        if host in ("0.0.0.0", "::"):
            host = "127.0.0.1"
        is_ipv6 = ":" in host
        if is_ipv6:
            return f"http://[{host}]:{self.port}"
        return f"http://{host}:{self.port}"

    @property
    def site_url(self) -> str:
        """Return the address that links begin with, with no final slash: the public one, or else the server's own."""
        return (self.public_url or self.own_url).rstrip("/")

    @property
    def first_figures(self) -> dict[str, Any]:
        """Return those that are set, of the three settings that fill in a new archive's first regulation."""
        return self.model_dump(include={"start_rating", "min_matches", "active_years"}, exclude_none=True)


VARIABLES = {
    name: str(field.validation_alias or f"NBF_{name.upper()}") for name, field in Settings.model_fields.items()
}
"""Each setting's name in the environment and in the file."""


def load_settings(*, use_file: bool = True) -> Settings:
    """Read the settings from the environment, and from the file those that the environment does not set.

    Raise `InvalidError`, with a fault for each one that is wrong.
    """
    from_file = read_settings_file() if use_file else {}
    arguments: dict[str, Any] = {}
    for name, variable in VARIABLES.items():
        if variable in from_file:
            has_alias = Settings.model_fields[name].validation_alias is not None
            arguments[variable if has_alias else name] = from_file[variable]
    try:
        return Settings(**arguments)
    except ValidationError as error:
        faults = []
        for problem in error.errors():
            name = ".".join(map(str, problem["loc"]))
            variable = VARIABLES.get(name, name)
            if variable in from_file:
                variable += f" ({SETTINGS_FILE})"
            why = problem["msg"].removeprefix("Value error, ")
            faults.append(fault("invalid_setting", "The setting {name} is wrong: {why}.", name=variable, why=why))
        raise InvalidError(*faults) from None


def read_settings_file() -> dict[str, str]:
    """Return the file's values by variable, without those that are empty or that the environment sets.

    A value is taken as it is written, so a password may hold a $. Raise `InvalidError` for a file that cannot be read,
    and for each line that is not a known setting. No fault repeats a value.
    """
    if not os.path.lexists(SETTINGS_FILE):
        return {}
    values = {}
    faults = []
    for entry in parse_stream(StringIO(_read_file_text(), newline=None)):
        if entry.key is None and not entry.error:  # A comment.
            continue
        if found := _check_entry(entry):
            faults.append(found)
        elif entry.key:
            values[entry.key.upper()] = entry.value
    if faults:
        raise InvalidError(*faults)
    in_environment = {variable.upper() for variable, value in os.environ.items() if value}
    return {variable: value for variable, value in values.items() if value and variable not in in_environment}


def _read_file_text() -> str:
    """Return the text of the settings file, in whatever encoding it was saved. Raise `InvalidError` if that fails."""
    from ftfy import guess_bytes  # It is slow to import, and there may be no file.

    try:
        text, _ = guess_bytes(SETTINGS_FILE.read_bytes())
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidError(
            fault(
                "invalid_setting",
                "The settings in {file} cannot be read: {why}. It must be a text file that this user may read.",
                file=SETTINGS_FILE.absolute(),
                why=error.strerror if isinstance(error, OSError) else error.reason,
            )
        ) from None
    return text


def _check_entry(entry: Binding) -> Fault | None:
    """Return what is wrong with one NAME=value in the settings file, or None."""
    blank_before = entry.original.string.removesuffix(entry.original.string.lstrip())
    where: dict[str, Any] = {"file": SETTINGS_FILE, "line": entry.original.line + blank_before.count("\n")}
    if entry.key is None or entry.value is None or not re.fullmatch(r"[\w.-]+", entry.key):
        return fault("invalid_setting", "{file}, line {line}: Write NAME=value, and close any quotes.", **where)
    variable = entry.key.upper()
    if variable not in VARIABLES.values():
        (nearest,) = get_close_matches(variable, VARIABLES.values(), n=1, cutoff=0)
        return fault(
            "invalid_setting",
            "{file}, line {line}: There is no setting {name}. The nearest is {near}.",
            name=entry.key,
            near=nearest,
            **where,
        )
    has_control_character = re.search(r"[\x00-\x1f]", entry.value)  # As "C:\new" has, between double quotes.
    if has_control_character or entry.value.startswith(("“", "”", "‘", "’", "«")):
        return fault(
            "invalid_setting",
            "{file}, line {line}: Write the value of {name} on one line, without quotes or between plain single ones.",
            name=variable,
            **where,
        )
    return None

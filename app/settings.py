"""What an operator can set, through environment variables that start with NBF_, and the fixed time zone."""

from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from app import smtp
from app.faults import InvalidError, fault

OSLO = ZoneInfo("Europe/Oslo")
"""The federation's time zone, which decides what "today" is."""


class Settings(BaseSettings):
    """The operator's settings. docs/operations.md says what each one does."""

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
    public_url: str | None = Field(default=None, pattern=r"^https?://[^/]+/?$")
    smtp_url: str | None = Field(default=None, repr=False)
    mail_from: str | None = Field(default=None, validate_default=True)
    costly_limit: int = Field(default=150, ge=0)
    cache_megabytes: int = Field(default=200, ge=0)
    helper: bool = True
    request_log: bool = True
    demo: bool = False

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


def load_settings() -> Settings:
    """Read the settings from the environment. Raise `InvalidError`, with a fault for each one that is wrong."""
    try:
        return Settings()
    except ValidationError as error:
        faults = []
        for problem in error.errors():
            variable = "NBF_" + str(problem["loc"][0]).upper()
            faults.append(
                fault("invalid_setting", "The setting {name} is wrong: {why}.", name=variable, why=problem["msg"])
            )
        raise InvalidError(*faults) from None

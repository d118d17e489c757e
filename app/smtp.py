"""Hand one mail to a mail server. What is said, to whom and when is left to `app.services.mail`."""

import smtplib
import ssl
from contextlib import closing, suppress
from dataclasses import dataclass, field
from email.header import Header
from email.mime.text import MIMEText
from email.utils import formatdate, make_msgid, parseaddr
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

SECONDS_TO_ANSWER = 30
_USUAL_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_FIRST_LASTING_REFUSAL = 500
"""A server's answer from this code up means that trying again will not help."""


class Mail(NamedTuple):
    """A mail in plain text. `to` is an address that has been checked."""

    to: str
    sender_name: str
    subject: str
    text: str


class NotSentError(Exception):
    """The server did not take the mail. The message says why, and never holds the recipient's address."""

    def __init__(self, cause: str, *, is_final: bool = False) -> None:
        super().__init__(cause)
        self.is_final = is_final


@dataclass(frozen=True, slots=True)
class MailServer:
    """Where mail is handed over, and how."""

    scheme: str
    host: str
    port: int
    user: str
    password: str = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> Self:
        """Read a URL such as smtps://USER:PASSWORD@HOST:PORT. Raise `ValueError`, which never quotes the URL."""
        wrong_form = ValueError(
            "write it as smtp://, smtp+starttls:// or smtps://USER:PASSWORD@HOST:PORT, "
            "and write /, ?, # and % in the password as %2F, %3F, %23 and %25"
        )
        try:
            parts = urlsplit(url)
            port = parts.port
        except ValueError:
            raise wrong_form from None
        has_more = parts.path.strip("/") or parts.query or parts.fragment
        if parts.scheme not in _USUAL_PORTS or not parts.hostname or has_more:
            raise wrong_form
        user = unquote(parts.username or "")
        password = unquote(parts.password or "")
        if not (user + password).isascii():
            raise ValueError("the user name and the password can have no letters but A to Z")
        if user and parts.scheme == "smtp" and parts.hostname not in _THIS_MACHINE:
            raise ValueError("smtp:// would send the password unencrypted, so use smtp+starttls:// or smtps://")
        return cls(parts.scheme, parts.hostname, port or _USUAL_PORTS[parts.scheme], user, password)


def sender_address(sender: str) -> str:
    """Return the address in a sender, which may be written as `Name <address>`. Raise `ValueError` if it has none."""
    _, address = parseaddr(sender)
    local_part, _, domain = address.partition("@")
    if not (local_part and domain and address.isascii()) or " " in address:
        raise ValueError("it must be a mail address, such as rating@example.org")
    return address


def send(server: MailServer, sender: str, mail: Mail) -> None:
    """Hand a mail to the server, or raise `NotSentError`. A server's certificate is always checked."""
    own_address = sender_address(sender)
    own_domain = own_address.partition("@")[2]
    message = _as_message(mail, sender, own_domain)
    try:
        with closing(_connect(server, own_domain)) as connection:
            if server.scheme == "smtp+starttls":
                connection.starttls(context=ssl.create_default_context())
            if server.user:
                connection.login(server.user, server.password)
            connection.sendmail(own_address, [mail.to], message)
            with suppress(OSError):  # The server has the mail, however it says goodbye.
                connection.quit()
    # The server's own words about a recipient or a text may repeat the address, which is private.
    except smtplib.SMTPRecipientsRefused as error:
        code, _ = error.recipients[mail.to]
        raise NotSentError(f"The recipient was refused ({code})", is_final=code >= _FIRST_LASTING_REFUSAL) from None
    except smtplib.SMTPDataError as error:
        code = error.smtp_code
        raise NotSentError(f"The text was refused ({code})", is_final=code >= _FIRST_LASTING_REFUSAL) from None
    except (OSError, UnicodeError) as error:
        raise NotSentError(f"{server.host}:{server.port}: {error}") from None


def _connect(server: MailServer, own_domain: str) -> smtplib.SMTP:
    """Open a connection to the server, which is encrypted from the start if the scheme is smtps."""
    if server.scheme == "smtps":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(server.host, server.port, own_domain, timeout=SECONDS_TO_ANSWER, context=context)
    return smtplib.SMTP(server.host, server.port, own_domain, timeout=SECONDS_TO_ANSWER)


def _as_message(mail: Mail, sender: str, own_domain: str) -> str:
    """Return a mail as it is sent. A name in the setting for the sender goes before the mail's own.

    Every text in a header is encoded. `EmailMessage` is not used, since it would read a name that looks like an encoded
    word as one, line breaks and all.
    """
    chosen_name, own_address = parseaddr(sender)
    encoded_name = Header(chosen_name or mail.sender_name, "utf-8", header_name="From").encode()
    message = MIMEText(mail.text, "plain", "utf-8")
    message["From"] = f"{encoded_name} <{own_address}>"
    message["To"] = mail.to
    message["Subject"] = Header(mail.subject, "utf-8", header_name="Subject").encode()
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain=own_domain)
    message["Auto-Submitted"] = "auto-generated"
    return message.as_string()

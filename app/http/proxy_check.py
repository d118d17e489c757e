"""The doctor's check of the proxy. A route judges the request that it has got, and the command sends one of its own."""

import ssl
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from fastapi import Request

from app.faults import Phrase, excerpt, phrase
from app.services.core.secrets import new_secret
from app.services.operations.doctor import Check
from app.settings import Settings

_PROBE_SECONDS = 5
_SET_UP_TLS = phrase("Put a proxy with TLS in front of the service, as docs/operations.md says.")


def judge_request(request: Request) -> Check:
    """Check that a request has come by TLS, through a proxy that is trusted to give the visitor's address."""
    client = request.client.host if request.client else ""
    forwarded_for = ",".join(request.headers.getlist("x-forwarded-for"))
    if request.url.scheme != "https" and not forwarded_for:
        return _warning(phrase("This request shows no sign of a proxy or of TLS."), _SET_UP_TLS)
    if request.url.scheme != "https":
        return _warning(
            phrase("The proxy does not say that this request came by https."),
            phrase("Give the proxy a certificate, and let it send the header X-Forwarded-Proto."),
        )
    shared_limits = phrase("All visitors therefore share one limit on sign-in tries and downloads.")
    if not forwarded_for:
        return _warning(
            phrase("The proxy does not pass on the visitor's address. {result}", result=shared_limits),
            phrase("Let the proxy send the header X-Forwarded-For."),
        )
    if not _names_address(forwarded_for, client):  # uvicorn takes the client from the header, if it trusts the sender.
        return _warning(
            phrase("The proxy at {address} is not trusted. {result}", address=client, result=shared_limits),
            phrase("Set FORWARDED_ALLOW_IPS={address} for the service, and restart it.", address=client),
        )
    message = phrase("This request came by https, and the proxy gave your address as {address}.", address=client)
    return Check("proxy", "ok", message)


def probe_public_address(settings: Settings) -> Check:
    """Check that the service answers at its public address, with a valid certificate. Nothing else is contacted."""
    if not settings.public_url:
        return Check("proxy", "unchecked", phrase("This cannot be checked until the public address is set."))
    url = settings.site_url
    look_at_proxy = phrase(
        "See that the service and the proxy run, that the name leads here, and that the proxy passes on to {url}.",
        url=settings.own_url,
    )
    try:
        status, is_ours = _ask_for_health(url)
    except ssl.SSLCertVerificationError as error:
        message = phrase("The certificate of {url} is not valid: {cause}", url=url, cause=error.verify_message)
        return _warning(message, phrase("Look in the proxy's log for why it has not got a valid certificate."))
    except (OSError, HTTPException, ValueError) as error:
        return _warning(phrase("{url} does not answer: {cause}", url=url, cause=excerpt(error, 200)), look_at_proxy)
    if not is_ours:
        message = phrase("{url} answers with status {status}, but not from the service.", url=url, status=status)
        return _warning(message, look_at_proxy)
    if not url.startswith("https://"):
        return _warning(phrase("The service answers at {url}, but without TLS.", url=url), _SET_UP_TLS)
    return Check("proxy", "ok", phrase("The service answers at {url}, with a valid certificate.", url=url))


def _ask_for_health(site_url: str) -> tuple[int, bool]:
    """Ask a site for /healthz, and return the status and whether the service gave it. No redirect is followed."""
    address = urlsplit(site_url)
    connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
    request_id = new_secret()  # The service sends it back, and a proxy's own error page does not.
    with closing(connect(address.netloc, timeout=_PROBE_SECONDS)) as connection:
        connection.request("GET", "/healthz", headers={"X-Request-Id": request_id})
        with connection.getresponse() as response:
            return response.status, response.getheader("X-Request-Id") == request_id


def _names_address(forwarded_for: str, address: str) -> bool:
    """Return whether an X-Forwarded-For header has this address, with or without a port."""
    hops = [hop.strip() for hop in forwarded_for.split(",")]
    return any(hop == address or hop.startswith((f"{address}:", f"[{address}]")) for hop in hops)


def _warning(message: Phrase, advice: Phrase) -> Check:
    """Return a warning about the proxy."""
    return Check("proxy", "warning", message, advice)

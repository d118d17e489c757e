"""Which requests are costly, which of them are equal, and how many an address may make."""

from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from math import ceil
from time import time
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from app.faults import TooManyTriesError, fault
from app.http.routes import Route

_LIST = "/api/v1/ranking"
_ALWAYS = (".csv", "/pack", "/formula/comparison", "/formula/ranking", "/formula/calibration")
_PAGES = ("/how-it-works", "/other-formulas")
_PAGING = ("offset", "limit", "before", "q", "lang")
_MINUTES = 5


class Wish(NamedTuple):
    """What a request asks for."""

    path: str
    query: bytes
    """Without what the route ignores, so that equal requests look equal."""
    work: Hashable
    """The same for every page of one list."""
    is_costly: bool
    is_file: bool
    is_public: bool
    """The same for everyone, and so fit to keep."""


@lru_cache(maxsize=256)
def wish_of(route: Route, path: str, query: bytes) -> Wish | None:
    """None for an ordinary request. The live list is ordinary, but is kept all the same."""
    is_page, sent = not path.startswith("/api/"), parse_qsl(query.decode("latin-1"), keep_blank_values=True)
    known = [pair for pair in sent if is_page or pair[0] in route.parameters]
    given = dict(known)
    wants_file = given.get("format", "json") != "json" and (not is_page or path == "/publish")
    is_past_list = path in ("/", _LIST) and bool(given.get("as_of"))
    is_costly = wants_file or is_past_list or route.path.endswith(_ALWAYS) or path in _PAGES
    if not (is_costly or path == _LIST):
        return None
    is_public = not (is_page or route.needs_token)
    if wants_file or route.path.endswith((".csv", "/pack")):
        whole = urlencode([pair for pair in known if pair[0] not in _PAGING[:3]]).encode()
        return Wish(path, whole, (path, whole), is_costly, True, is_public)
    work = path, *(pair for pair in known if pair[0] not in _PAGING)
    return Wish(path, query if is_page else urlencode(known).encode(), work, is_costly, False, is_public)


class OverLimitError(TooManyTriesError):
    def __init__(self, seconds: int) -> None:
        super().__init__(
            fault(
                "too_many_downloads",
                "Your address has asked for many files and past lists. Wait {minutes:minute|minutes}, or sign in.",
                minutes=ceil(seconds / 60),
            )
        )
        self.retry_after = seconds


class Allowance:
    """An address has so many different pieces of work in five minutes. Asking for one of them again is free."""

    def __init__(self, most: int) -> None:
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._all, self._each = (RateLimitItemPerMinute(count, _MINUTES) for count in (most, 1))

    def spend(self, address: str, wish: Wish) -> None:
        address, work = _network(address), str(hash(wish.work))
        if not self._all.amount or not self._limiter.test(self._each, "work", address, work):
            return
        if not self._limiter.hit(self._all, "all", address):
            raise OverLimitError(max(ceil(self._limiter.get_window_stats(self._all, "all", address)[0] - time()), 1))
        self._limiter.hit(self._each, "work", address, work)


def _network(address: str) -> str:
    """One home or office has all of an IPv6 /64."""
    with suppress(ValueError):
        if isinstance(parsed := ip_address(address), IPv6Address):
            return str(parsed.ipv4_mapped or parsed.exploded[:19])
    return address

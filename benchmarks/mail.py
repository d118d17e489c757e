"""Requests to a service whose mail server hangs, against the same service when that server answers."""

from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks import archives
from benchmarks.measuring import Line, timed_in_turns
from tests.support.client import Api, admin_token, over_http
from tests.support.mail_server import SENDER, MailServer
from tests.support.processes import Server

_ROUNDS = 101


def a_hanging_server(new_database: Callable[[], str], folder: Path) -> Iterator[Line]:
    """Time posts, and invitations that are mailed, on two services with 1,500 matches each."""
    urls = [archives.migrated(new_database()) for _ in range(2)]
    for url in urls:
        archives.import_file(url, archives.results_file(folder, archives.USUAL // 100))
    serve = partial(Server, folder=folder, request_log=False, mail_from=SENDER)
    with (
        MailServer() as hanging,
        MailServer() as answering,
        serve(urls[0], smtp_url=hanging.url) as ours,
        serve(urls[1], smtp_url=answering.url) as baseline,
    ):
        hanging.hanging.set()
        admins = [over_http(server, admin_token(url)) for server, url in zip((ours, baseline), urls, strict=True)]
        for admin in admins:
            _invite(admin, count(1))
        if not hanging.is_holding_one.wait(60):
            raise RuntimeError("No mail has reached the server that hangs.")

        works = {
            "A post": [partial(admin.match, 1, 2, date.today()) for admin in admins],
            "An invitation by mail": [partial(_invite, admin, count(2)) for admin in admins],
        }
        for title, pair in works.items():
            time, usual = timed_in_turns(pair, _ROUNDS)
            yield Line(f"{title} while the mail server hangs", 1000 * time, 1000 * usual, "ms", at_most=1.1)


def _invite(admin: Api, player_ids: Iterator[int]) -> None:
    """Have an invitation mailed to the next player."""
    admin.post(f"/players/{next(player_ids)}/invitation", address="kari@example.org")

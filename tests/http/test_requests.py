"""What a real server does with any request."""

import json
import random
import re
import socket
import sys
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from itertools import groupby
from select import select

import requests
import schemathesis
from hypothesis import Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support import sample
from tests.support.client import in_process
from tests.support.processes import Server, run, wait_until

_CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def test_the_club_log_gives_the_same_ratings_when_days_are_posted_out_of_order(
    url, serve, club_log, club_log_standings
):
    server, admin = serve(url, request_log=False)
    secretary = admin.user("secretary")
    secretary.players(*club_log_standings)
    days = [list(rows) for _, rows in groupby(club_log, lambda row: row["date"])]
    late = days[len(days) // 2 :] + days[: len(days) // 2 : 5]
    days = [day for day in days if day not in late] + random.Random(1996).sample(late, len(late))
    headers = {"Authorization": f"Bearer {secretary.token}", "Content-Type": "application/json"}
    with closing(HTTPConnection("127.0.0.1", server.port)) as connection:  # It costs less than our usual client.
        for row in (row for day in days for row in day):
            match = {
                "played_on": row["date"],
                "winner": row["winner"],
                "loser": row["loser"],
                "length": int(row["length"]),
            }
            connection.request("POST", "/api/v1/matches?rematch=true", json.dumps(match), headers)
            answer = connection.getresponse()
            text = answer.read()
            assert answer.status == 201, text
    assert admin.standings() == club_log_standings
    assert ",Åse Fjæreplytt,,1796.1,310," in admin.download("/ranking", format="csv").text.splitlines()[1]


def test_schemathesis_finds_no_500_and_no_response_off_its_schema(lent, serve):
    """Making a request up takes longer than answering it, so each goes to a server on either database."""
    with lent("sqlite") as lite, lent("postgresql") as postgres, ExitStack() as stack:
        servers = []
        for url in (lite, postgres):
            with in_process(url) as filling:
                sample.fill(filling)
            server, api = serve(url, helper=True)
            servers.append((server, api))
            stack.callback(server.kill)
        schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json")
        operations = [each.ok() for each in schema.get_all_operations()]
        # These could rename the admin or lock them out, after which the rest would test nothing but the 401.
        risky_ids = ("revoke_token", "correct_user", "rename_login")
        last = [each for each in operations if each.definition.raw["operationId"] in risky_ids]
        session = stack.enter_context(requests.Session())
        session.trust_env = False

        def send_to_both(case):
            for server, api in servers:
                token = {"Authorization": f"Bearer {api.token}"}
                case.call_and_validate(server.url, session, token, checks=_CHECKS)

        def try_cases(strategy, count):
            test = given(strategy)(send_to_both)
            settings(max_examples=count, phases=[Phase.generate])(test)()

        for group in ([each for each in operations if each not in last], last):
            assert [api.get("/me")["name"] for _, api in servers] == ["chief"] * 2
            for operation in group:
                try_cases(operation.as_strategy(), 8)
                for example in operation.get_strategies_from_examples():
                    try_cases(example, 1)
        for (server, _), url in zip(servers, (lite, postgres), strict=True):
            assert "Traceback" not in server.output
            assert run(url, "verify").returncode == 0


def send_until_answered(server, head, blocks=()):
    """Send the head, and then blocks until the server answers. Return its status, and how many bytes were sent."""
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        sent = connection.send(head.replace("\n", "\r\n").encode())
        with suppress(ConnectionError):
            for block in blocks:
                if select([connection], [], [], 0.002)[0]:
                    break
                connection.sendall(block)
                sent += len(block)
        return int(connection.recv(12)[9:]), sent


def test_an_oversized_or_endless_body_is_refused_before_it_has_all_arrived(new_database, serve):
    server, api = serve(new_database("sqlite"))
    head = f"POST /api/v1/%s HTTP/1.1\nHost: localhost\nAuthorization: Bearer {api.token}\nContent-Type: %s\n"
    as_json = head % ("matches", "application/json")
    as_file = head % ("imports", "multipart/form-data; boundary=b")
    opening = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    endless = [b"%x\r\n%s\r\n" % (len(block), block) for block in (opening, b" " * 2**16)]
    for start, limit in ((as_json, 2**18), (as_file, 20 * 2**20)):
        assert send_until_answered(server, start + "Content-Length: 5000000000\n\n")[0] == 413
        status, sent = send_until_answered(
            server, start + "Transfer-Encoding: chunked\n\n", endless + endless[1:] * 2000
        )
        assert status == 413
        assert sent < limit + 2**24
    assert api.http.get("/healthz").status_code == 200
    assert "Traceback" not in server.output


def test_a_malformed_or_deeply_nested_body_and_a_nul_in_the_query_are_refused(new_database, serve):
    server, api = serve(new_database("sqlite"))
    for body in ("[" * 100_000, '{"winner":' * 900 + "1" + "}" * 900, '{"length":' + "9" * 5000 + "}", "\xff"):
        api.expect(
            422, "POST", "/matches", content=body.encode("latin-1"), headers={"Content-Type": "application/json"}
        )
    assert api.get("/players", 422, q="a\x00")["code"] == "control_character"
    assert api.http.get("/healthz").status_code == 200
    assert "Traceback" not in server.output


def test_the_log_has_ids_and_no_secrets(new_database, serve):
    server, api = serve(new_database("sqlite"))
    link = api.post("/users/1/password-link")["url"]
    api.http.get(link)
    request_id = api.send("GET", "/players?q=Nordmann").headers["x-request-id"]
    through_a_proxy = api.http.get("/healthz", headers={"X-Request-Id": "from-the-proxy"})
    assert through_a_proxy.headers["x-request-id"] == "from-the-proxy"
    assert re.search(rf"id={request_id} GET /api/v1/players 200 \d+ms", server.output)
    assert [secret for secret in (api.token, link[-20:], "Nordmann") if secret in server.output] == []


def test_plain_uvicorn_creates_a_database_and_shows_the_token_once(tmp_path):
    shown = []
    for _ in range(2):
        with Server(None, tmp_path, command=(sys.executable, "-m", "uvicorn", "app.main:app"), helper=True) as server:
            shown.append(len(re.findall(r"nbf_\S{40,}", server.output)))
    assert shown == [1, 0]
    assert (tmp_path / "nbf-rating.db").exists()


def test_a_cancelled_download_leaves_no_empty_file_in_the_cache(new_database, serve):
    server, api = serve(new_database("sqlite"), helper=True)
    api.load("date,winner,loser,length\n2025-03-01,Anne,Brit,7\n")
    host = server.url.removeprefix("http://")
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        connection.sendall(f"GET /api/v1/ranking?format=pdf HTTP/1.1\r\nHost: {host}\r\n\r\n".encode())
    wait_until(lambda: "GET /api/v1/ranking" in server.output, "the cancelled request is over")
    assert api.download("/ranking", format="pdf").content.startswith(b"%PDF")

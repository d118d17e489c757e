"""A whole evening over a network that fails at random leaves each match in the archive once, in the order typed.

A seed decides the matches, what is done with the tabs, and the row of fates that the requests meet.
Which request meets which fate also depends on timing, so two runs with one seed may differ.
"""

import shutil
import sys
from collections import Counter
from datetime import datetime
from operator import itemgetter
from random import Random
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from tests.support import oracle
from tests.support.bad_network import BadNetwork
from tests.support.client import admin_token, over_http
from tests.support.postgres import free_port
from tests.support.processes import Server, wait_until
from tests.support.site import PASSWORD
from tests.support.tabs import ChromiumTabs, FirefoxTabs

OSLO = ZoneInfo("Europe/Oslo")
PLAYERS = ("Anne", "Brit", "Cato", "Dag", "Even", "Frøy")
LENGTH = 7
PRELUDE = """{
  for (const name of ["setTimeout", "setInterval"]) {
    const start = self[name].bind(self);
    self[name] = (action, delay = 0, ...rest) => start(action, delay / 10, ...rest);
  }
  if (self.localStorage) {
    Date.now = () => Number(localStorage.now ?? 0);
    addEventListener("error", (event) => { localStorage.error = event.message; });
    addEventListener("unhandledrejection", (event) => { localStorage.error = event.reason; });
  }
}"""
"""Timers go ten times as fast. All tabs take the time from one place, and note any uncaught error in another."""


class Match(NamedTuple):
    winner: str
    loser: str
    loser_score: int | None


class Hall:
    """A club's players and its secretary's browser, with a network between that and the server."""

    def __init__(self, tabs, network, api, seed):
        self.tabs = tabs
        self.network = network
        self.api = api
        self.random = Random(seed)
        self.typed = []
        self.seen = Counter()

    def sign_in(self):
        """Add the players and the secretary, who sets a password. Wait until the browser has the offline pages."""
        self.api.load("name,club\n" + "".join(f"{name},Oslo\n" for name in PLAYERS))
        user = self.api.post("/users", name="secretary", role="secretary", club_id=1)
        self.tabs.go_to(self.api.post(f"/users/{user['id']}/password-link")["url"])
        self.tabs.evaluate("document.querySelector('[name=password]').focus()")
        self.tabs.type(PASSWORD)
        self.tabs.evaluate("document.querySelector('[name=repeat]').focus()")
        self.tabs.type(PASSWORD + "\n")
        self.tabs.wait_for("localStorage['nbf offline pages'] && navigator.serviceWorker.controller")

    def set_clock(self, moment):
        """Set the time in all tabs."""
        self.tabs.evaluate(f"localStorage.now = {moment.timestamp() * 1000}")

    def start_afresh(self):
        """Close all tabs, and then open Enter results in a new one."""
        old_tabs = list(self.tabs.all())
        new_tab = self.tabs.add()
        for tab in old_tabs:
            self.tabs.choose(tab)
            self.tabs.close()
        self.tabs.choose(new_tab)
        self.tabs.go_to(f"{self.network.url}/enter")

    def play_round(self, state):
        """Enter five matches with the network in a state. If it is there at all, wait until they are saved."""
        self.network.state = state
        for use_tabs in self.random.sample([self.reload_tab, self.open_tab, self.close_tab, None, None], 5):
            self.tabs.choose(self.random.choice(self.tabs.all()))
            self.type_match()
            if use_tabs:
                use_tabs()
            self.answer_question()
        if state != "away":
            wait_until(self.is_all_saved, "the outbox is empty")

    def type_match(self):
        """Type a match between any two players. Half of the matches have a score."""
        winner, loser = self.random.sample(PLAYERS, 2)
        loser_score = self.random.choice([None, self.random.randrange(LENGTH)])
        score = "" if loser_score is None else f"{LENGTH}-{loser_score}"
        self.tabs.evaluate("document.querySelector('[name=winner]').focus()")
        self.tabs.type(f"{winner}\n{loser}\n{score}\n")
        self.typed.append(Match(winner, loser, loser_score))

    def answer_question(self):
        """Say that it is another match, if the page asks. The secretary never types one twice."""
        self.seen["a question about a rematch"] += self.tabs.evaluate("""(() => {
          const buttons = [...document.querySelectorAll("#outbox button")];
          const answer = buttons.find((button) => button.textContent === "It is another match");
          answer?.click();
          return Boolean(answer);
        })()""")

    def is_all_saved(self):
        """Answer any question, and return whether the page says that nothing waits."""
        self.answer_question()
        return self.tabs.evaluate(
            "!document.querySelector('#outbox-count:not([hidden])')?.innerText.includes('Waiting')"
        )

    def reload_tab(self):
        """Load the chosen tab again."""
        self.tabs.reload()
        self.note_page()

    def open_tab(self):
        """Open Enter results in one more tab."""
        self.tabs.choose(self.tabs.add())
        self.tabs.go_to(f"{self.network.url}/enter")
        self.note_page()

    def close_tab(self):
        """Close the chosen tab, and go on in another. If it was the last, open a new one."""
        self.seen["a tab closed while matches waited"] += not self.is_all_saved()
        if len(self.tabs.all()) == 1:
            self.start_afresh()
        else:
            self.tabs.close()
            self.tabs.choose(self.tabs.all()[0])

    def note_page(self):
        """Note whether the page that has been loaded came from the service worker."""
        self.seen["the offline page"] += self.tabs.evaluate("'offline' in document.body.dataset")


@pytest.fixture
def tabs(request, engine, tmp_path):
    """Give the tabs of the test's `engine`, or skip the test if that is not installed."""
    if engine == "chromium":
        opened = ChromiumTabs(request.getfixturevalue("browser"))
    else:
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        if program is None:
            pytest.skip("No Firefox: firefox-esr is not on the PATH.")
        opened = FirefoxTabs(program, tmp_path)
    yield opened
    opened.quit()


def serve_at(moment, database_url, folder, port, public_url):
    """Start a server whose clock begins at a moment."""
    code = f"import time_machine; time_machine.travel({moment.timestamp()}).start(); from app import cli; cli.main()"
    command = sys.executable, "-c", code, "serve", "--port", port
    return Server(database_url, folder, command=command, port=port, public_url=public_url)


@pytest.mark.parametrize(
    ("engine", "seed", "first_half", "second_half"),
    [
        pytest.param("chromium", 1, "2027-01-15 23:30", "2027-01-16 00:10", id="chromium, past midnight"),
        pytest.param("firefox", 2, "2027-01-15 19:00", "2027-01-15 21:00", id="firefox"),
    ],
)
def test_an_evening_of_30_matches_is_stored_once_and_in_the_order_typed(
    tabs, new_database, tmp_path, seed, first_half, second_half
):
    start, later = (datetime.fromisoformat(each).replace(tzinfo=OSLO) for each in (first_half, second_half))
    url, port = new_database("sqlite"), free_port()
    token = admin_token(url)
    with BadNetwork(port, seed, PRELUDE) as network:
        with serve_at(start, url, tmp_path, port, network.url) as server:
            hall = Hall(tabs, network, over_http(server, token), seed)
            hall.sign_in()
            hall.set_clock(start)
            hall.start_afresh()
            for state in ("bad", "bad", "away"):
                hall.play_round(state)

        # The last round still waits when the clocks move on, and no tab remembers the date.
        with serve_at(later, url, tmp_path, port, network.url) as server:
            hall.set_clock(later)
            hall.start_afresh()
            for state in ("bad", "away", "bad"):
                hall.play_round(state)
            api = over_http(server, token)
            matches = sorted(api.everything("/matches"), key=itemgetter("id"))
            standings = api.standings()
            entered_at = [api.get(f"/matches/{each['id']}/changes")["items"][0]["at"] for each in matches]

    assert len(hall.typed) == 30
    assert [(each["winner"]["name"], each["loser"]["name"], each["loser_score"]) for each in matches] == hall.typed
    assert standings == oracle.standings((winner, loser, LENGTH) for winner, loser, _ in hall.typed)
    assert {each["played_on"] for each in matches} == {str(start.date())}
    assert tabs.evaluate("localStorage.error") is None

    # The evening was as hard as it was meant to be.
    assert {datetime.fromisoformat(each).astimezone(OSLO).date() for each in entered_at} == {start.date(), later.date()}
    assert set(network.troubles + hall.seen) == {
        "dropped",
        "hung until the browser gave up",
        "lost the reply that it was saved",
        "came after its retry",
        "a question about a rematch",
        "a tab closed while matches waited",
        "the offline page",
    }

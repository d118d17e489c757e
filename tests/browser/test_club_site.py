"""A club's own website, on another origin."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

READ = "([url, options]) => fetch(url, options).then(answer => answer.json()).catch(() => 'refused')"


@pytest.fixture
def club_site(tmp_path):
    """Serve a folder on another port, and give the path of its front page and its address."""
    folder = tmp_path / "club"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever).start()
        yield folder / "index.html", f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_clubs_site_fetches_the_list_and_frames_the_top_ten_and_nothing_else(site, browser, club_site):
    rows = "".join(f"Spiller{number}x,Oslo,{1900 - number},20\n" for number in range(12))
    site.api.load("name,club,rating,matches\n" + rows, date="2025-01-01")
    with browser.new_context(locale="en-GB") as context:
        file, address = club_site
        page = context.new_page()
        page.goto(f"{site.url}/clubs/1")
        page.get_by_text("Show this on your own website").click()
        file.write_text(page.locator("code.secret").inner_text() + f'<iframe src="{site.url}/clubs/1"></iframe>')
        page.goto(address)
        top_ten = page.frame_locator("iframe").nth(0)
        whole_page = page.frame_locator("iframe").nth(1)
        expect(top_ten.locator("tbody a")).to_have_text([f"Spiller{number}x" for number in range(10)])
        assert page.frames[1].evaluate("document.documentElement.scrollHeight <= innerHeight")
        expect(whole_page.get_by_text("Oslo")).to_have_count(0)

        api = f"{site.url}/api/v1"
        token = {"headers": {"Authorization": f"Bearer {site.api.token}"}}
        ranking = page.evaluate(READ, [f"{api}/ranking?club_id=1", {"headers": {"If-None-Match": '"x"'}}])
        assert len(ranking["items"]) == 12
        for refused in (
            [f"{api}/me", token],
            [f"{api}/ranking", {"credentials": "include"}],
            [f"{site.url}/me/data", {}],
        ):
            assert page.evaluate(READ, refused) == "refused"
        assert context.cookies() == []

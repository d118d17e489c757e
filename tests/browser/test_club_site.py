"""A club's own website, on another origin."""

from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from playwright.sync_api import expect

READ = "([url, options]) => fetch(url, options).then(answer => answer.json()).catch(() => 'refused')"


@pytest.fixture
def club_site(tmp_path):
    (folder := tmp_path / "club").mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        Thread(target=server.serve_forever).start()
        yield folder / "index.html", f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_it_fetches_the_list_and_frames_the_top_ten_and_nothing_else(site, browser, club_site):
    rows = "".join(f"Spiller{n}x,Oslo,{1900 - n},20\n" for n in range(12))
    site.api.load("name,club,rating,matches\n" + rows, date="2025-01-01")
    with browser.new_context(locale="en-GB") as context:
        page, (file, address) = context.new_page(), club_site
        page.goto(f"{site.url}/clubs/1")
        page.get_by_text("Show this on your own website").click()
        file.write_text(page.locator("code.secret").inner_text() + f'<iframe src="{site.url}/clubs/1"></iframe>')
        page.goto(address)
        top_ten, whole_page = (page.frame_locator("iframe").nth(n) for n in (0, 1))
        expect(top_ten.locator("tbody a")).to_have_text([f"Spiller{n}x" for n in range(10)])
        assert page.frames[1].evaluate("document.documentElement.scrollHeight <= innerHeight")
        expect(whole_page.get_by_text("Oslo")).to_have_count(0)

        api, token = f"{site.url}/api/v1", {"headers": {"Authorization": f"Bearer {site.api.token}"}}
        assert (
            len(page.evaluate(READ, [f"{api}/ranking?club_id=1", {"headers": {"If-None-Match": '"x"'}}])["items"]) == 12
        )
        for refused in (
            [f"{api}/me", token],
            [f"{api}/ranking", {"credentials": "include"}],
            [f"{site.url}/me/data", {}],
        ):
            assert page.evaluate(READ, refused) == "refused"
        assert context.cookies() == []

"""The Atom feed."""

from html import escape

from fastapi import Request, Response
from feedgenerator import Atom1Feed

from app.faults import phrase
from app.http.routes import site_url, with_query
from app.language import LanguageCode, language
from app.services import clubs
from app.services.core.archive import Reading
from app.services.core.fields import Id
from app.services.lists import news
from app.web import languages
from app.web.route import page_router

router = page_router(is_visit=False)


@router.get("/feed.atom")
def read_feed(tx: Reading, request: Request, club_id: Id | None = None, lang: LanguageCode | None = None) -> Response:
    words, site = language(lang or languages.asked_for(request)), site_url(request)
    club = None if club_id is None else clubs.get(tx, club_id)
    items, path = news.newest_first(tx, club_id), f"/clubs/{club.id}" if club else "/"
    feed_id, name = news.permanent_id(tx, path), words.say(phrase("NBF rating"))
    feed = Atom1Feed(
        title=f"{name}: {club.name}" if club else name,
        link=site + path,
        description=None,
        subtitle=words.say(phrase("Feed of editions and events")),
        language=words.code,
        author_name=name,
        feed_url=site + with_query(request),
        feed_guid=feed_id,
    )
    for each in items:
        summary = escape(words.say(each.summary))  # A summary is HTML, and a title is text.
        feed.add_item(each.title, site + each.path, summary, unique_id=each.id, pubdate=each.at, updateddate=each.at)
    return Response(feed.writeString("utf-8"), 200, {"Vary": "Accept-Language"}, "application/atom+xml; charset=utf-8")

"""The public page of who plays whom, and what a page needs to let a result be tapped."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta

from fastapi import Response

from app.http.routes import PathId, site_url
from app.services import drawing, players, tournaments
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.inbox import reporting, submissions
from app.services.inbox.submissions import Submission
from app.web.links import qr_code
from app.web.route import page_router
from app.web.visit import Visit

router = page_router()


@dataclass(frozen=True, slots=True)
class Taps:
    """What pairing_parts.html needs for a user who may tap a winner."""

    today: date
    may_report_in: set[int]
    """The ids of the events in which the user may report their own pairing."""
    reports: dict[frozenset[int], Submission]
    """The reports that wait, by their two players."""

    def day_in(self, event: Event) -> date:
        """Return the day that a result gets: today, or the event's last day if the play has gone on past midnight."""
        return event.ends_on if event.ends_on == self.today - timedelta(1) else self.today

    def report_on(self, one_id: int, other_id: int) -> Submission | None:
        """Return the report that waits for two players, if one does."""
        return self.reports.get(frozenset((one_id, other_id)))


def taps_for(tx: Reading, user: Actor | None, among: Collection[Event]) -> Taps | None:
    """Return what a user needs to tap results in some events, or None with no user or no events."""
    if user is None or not among:
        return None
    may_report_anywhere = reporting.reporting_club(tx, user) is not None
    may_report_in = {event.id for event in among if may_report_anywhere or reporting.host_taking_reports(tx, event)}
    waiting = [report for event in among for report in submissions.pending_in_event(tx, user, event.id)]
    reports = {frozenset((report.winner.id, report.loser.id)): report for report in waiting}
    return Taps(tx.today, may_report_in, reports)


@router.get("/events/{event_id}/pairings")
def show_pairings(tx: Reading, visit: Visit, event_id: PathId) -> Response:
    """Show who plays whom in each class, at which table and for what. It prints as a sheet for the wall."""
    draw = tournaments.draw_of(tx, event_id, players.namesake_labels(tx))
    address = f"{site_url(visit.request)}/events/{draw.event.id}/pairings"
    is_player = visit.user is not None and visit.user.player_id is not None
    return visit.page(
        "pairings.html",
        event=draw.event,
        sheets=[drawing.sheet_of(tx, draw, event_class) for event_class in draw.classes if event_class.play],
        taps=taps_for(tx, visit.user, [draw.event]) if is_player else None,
        address=address,
        qr_code=qr_code(address),
    )

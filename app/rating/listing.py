"""Who stands on the official list, and how ranks are shared."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Literal

Unlisted = Literal["too_few_matches", "inactive", "guest", "off_the_lists"]


@dataclass(frozen=True, slots=True)
class ListingRule:
    """NBgF's board, December 2021: at least 15 rated matches, one of them in the last two years."""

    min_matches: int = 15
    active_years: int = 2

    def active_since(self, day: date) -> date:
        """The earliest match date that keeps a player on the list of `day`."""
        year = max(day.year - self.active_years, 1)
        return day.replace(year=year, day=28 if (day.month, day.day) == (2, 29) else day.day)

    def why_unlisted(
        self, matches: int, last_played: date | None, day: date, *, guest: bool = False
    ) -> Unlisted | None:
        return self.on(day)(matches, last_played, guest)

    def on(self, day: date) -> Callable[[int, date | None, bool], Unlisted | None]:
        """`why_unlisted` for a whole list. It takes the matches, the day last played, and whether it is a guest."""
        least, since = self.min_matches, self.active_since(day)

        def why_unlisted(matches: int, last_played: date | None, guest: bool) -> Unlisted | None:
            if guest:
                return "guest"
            if matches < least:
                return "too_few_matches"
            return "inactive" if last_played is None or last_played < since else None

        return why_unlisted

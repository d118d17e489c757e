"""Find the stored matches that a new or a changed one may be, by the rule in `same_match`, and ask about them."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from sqlalchemy import select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import Choice, Fault, InvalidError, Phrase, fault, phrase, question, warning
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Record, Writing
from app.services.matches import access, edits, same_match, views
from app.services.matches.plans import Change, Plan, sender_of
from app.services.matches.same_match import A_DAY, TRANSCRIPT, TYPED, Outline, Pile, Source
from app.services.matches.views import NamedMatch, in_words

REMATCH = Choice(phrase("It is another match"), "rematch", "true", is_for_all=True)
MOST_SHOWN = 5


def sources_of(tx: Reading, stored: Mapping[int, NamedMatch]) -> dict[int, set[Source]]:
    """Return who has told of each of some matches, which are given by id."""
    sources: dict[int, set[Source]] = {match_id: set() for match_id in stored}
    for some in bulk.batches(stored):
        sent = select(
            tables.sent_versions.c.match_id, tables.sent_versions.c.club_id, tables.sent_versions.c.external_id
        ).where(tables.sent_versions.c.match_id.in_(some))
        for match_id, club_id, external_id in bulk.plain_rows(tx.db, sent):
            sources[match_id].add(Source("program" if external_id else "sheet", club_id))
    made_from_a_report = set()
    for report in _confirmed_reports(tx, stored):
        sources[report.match_id].add(Source("report", report.player_id))
        if report.user_id == stored[report.match_id].reporter_id:
            made_from_a_report.add(report.match_id)
    for match in stored.values():
        if match.has_transcript:
            sources[match.id].add(TRANSCRIPT)
        if sender := sender_of(match):
            sources[match.id].add(sender)
        elif not match.has_transcript and match.id not in made_from_a_report:
            sources[match.id].add(TYPED)
    return sources


def _confirmed_reports(tx: Reading, match_ids: Iterable[int]) -> Iterator[Record]:
    """Yield the players' submissions that were confirmed as one of these matches."""
    for some in bulk.batches(match_ids):
        yield from tx.db.execute(select(tables.submissions).where(tables.submissions.c.match_id.in_(some)))


def _ids_in_leagues(tx: Reading, around: Sequence[MatchRow]) -> set[int]:
    """Return the matches that have the players and the team league of a given one, and are not casual."""
    meetings = {(each.event_id, frozenset((each.winner_id, each.loser_id))) for each in around if each.event_id}
    if not meetings:
        return set()
    query = (
        select(tables.matches.c.id, tables.matches.c.event_id, tables.matches.c.winner_id, tables.matches.c.loser_id)
        .join_from(tables.leagues, tables.matches, tables.matches.c.event_id == tables.leagues.c.event_id)
        .where(tables.leagues.c.event_id.in_({event_id for event_id, _ in meetings}))
        .where(tables.matches.c.casual.is_not(True))
    )
    rows = bulk.plain_rows(tx.db, query)
    return {match_id for match_id, event_id, *pair in rows if (event_id, frozenset(pair)) in meetings}


class Neighbours:
    """The stored matches that are not voided, between the same players as some given ones.

    They are within a day of those, or in the same team league.
    """

    def __init__(self, tx: Reading, around: Sequence[MatchRow], last_id: int | None = None) -> None:
        """Matches with a higher id than `last_id` are left out."""
        pairs = {frozenset((each.winner_id, each.loser_id)) for each in around}
        playing = list(set(chain.from_iterable(pairs)))
        days = list({day + step * A_DAY for day in {each.played_on for each in around} for step in (-1, 0, 1)})
        query = select(tables.matches.c.id, tables.matches.c.winner_id, tables.matches.c.loser_id).where(
            tables.matches.c.winner_id.in_(playing), tables.matches.c.played_on.in_(days)
        )
        if last_id is not None:
            query = query.where(tables.matches.c.id <= last_id)
        ids = {match_id for match_id, *pair in bulk.plain_rows(tx.db, query) if frozenset(pair) in pairs}
        # A player's report still tells of its match when that has got another date.
        reported = select(tables.submissions.c.match_id).where(
            tables.submissions.c.player_id.in_(playing), tables.submissions.c.played_on.in_(days)
        )
        ids.update(filter(None, tx.db.scalars(reported)))
        in_leagues = {key for key in _ids_in_leagues(tx, around) if last_id is None or key <= last_id}
        stored = views.stored_among(tx, ids | in_leagues)
        self.matches = {key: stored[key] for key in sorted(stored, reverse=True) if not stored[key].voided}
        """Newest first."""
        self.outlines = {key: Outline.of(match) for key, match in self.matches.items()}
        self.in_leagues = [key for key in self.matches if key in in_leagues]
        self.sources = sources_of(tx, self.matches)
        self._as_reported: dict[Source, list[tuple[int, Outline]]] = defaultdict(list)
        for report in _confirmed_reports(tx, self.matches):
            as_reported = self.outlines[report.match_id]._replace(
                day=report.played_on, winner=report.player_id, loser=report.opponent_id
            )
            self._as_reported[Source("report", report.player_id)].append((report.match_id, as_reported))

    def told_by(self, sources: Collection[Source]) -> list[tuple[int, Outline]]:
        """Return the accounts of the matches that one of these sources has told of."""
        own = [(key, each) for key, each in self.outlines.items() if not self.sources[key].isdisjoint(sources)]
        return own + [account for source in sources for account in self._as_reported[source]]

    def told_only_by_others(self, sources: Collection[Source]) -> list[tuple[int, Outline]]:
        """Return the accounts of the matches that none of these sources has told of."""
        return [(key, each) for key, each in self.outlines.items() if self.sources[key].isdisjoint(sources)]


class _Search:
    """Looks among neighbours for what one source's new accounts may be."""

    def __init__(self, neighbours: Neighbours, source: Source, taken: set[int], sender_id: int | None = None) -> None:
        """`sender_id` is a user who is trusted to know their own matches in a fixture from a new one."""
        self._source = source
        self._taken = taken
        self._by_meeting: dict[Hashable, list[int]] = defaultdict(list)
        for key in neighbours.in_leagues:
            if sender_id is None or neighbours.matches[key].reporter_id != sender_id:
                self._by_meeting[same_match.meeting_in_a_league(neighbours.outlines[key])].append(key)
        self._own = Pile(neighbours.told_by([source]), taken)
        self._others = Pile(neighbours.told_only_by_others([source]), taken)

    def all_for(self, match: MatchRow) -> Iterator[int]:
        """Yield each match that a new one may be, the likeliest first. A match may come more than once."""
        outline = Outline.of(match)
        yield from self._own.fitting(*same_match.told_again(outline, self._source))
        yield from self._others.fitting(*same_match.told_by_another(outline, self._source))
        yield from self._in_the_same_fixture(match)

    def _in_the_same_fixture(self, match: MatchRow) -> list[int]:
        """Return the matches that a new one's two players have in its fixture already."""
        if match.casual or not self._by_meeting:
            return []
        meeting = same_match.meeting_in_a_league(Outline.of(match))
        return [key for key in self._by_meeting.get(meeting, ()) if key not in self._taken]

    def pair_up(self, new: dict[int, MatchRow]) -> dict[int, int]:
        """Give each new match the stored one that it most likely is, if any. No stored match is given twice."""
        paired: dict[int, int] = {}
        for pile, rule in ((self._own, same_match.told_again), (self._others, same_match.told_by_another)):
            if pile:
                left = {key: rule(Outline.of(match), self._source) for key, match in new.items() if key not in paired}
                paired |= same_match.pair_up(left, pile)
        for key, match in new.items():
            stored_ids = self._in_the_same_fixture(match)
            if stored_ids and key not in paired:
                paired[key] = stored_ids[0]
                self._taken.add(stored_ids[0])
        return paired


def stored_lookalikes(tx: Reading, match: MatchRow, source: Source, told_apart: Iterable[int]) -> list[NamedMatch]:
    """Return the stored matches that an account may be, the likeliest first. It is for a report that waits."""
    neighbours = Neighbours(tx, [match])
    found = _Search(neighbours, source, set(told_apart)).all_for(match)
    return [neighbours.matches[match_id] for match_id in dict.fromkeys(found)]


def ask_about_new_matches(tx: Writing, plan: Plan, changes: list[Change], last_old_id: int) -> None:
    """Ask about each new match that may be a stored one. One that is answered with `same_as` becomes that match."""
    new = [each for each in changes if each.old is None and "already_stored" not in each.not_asked]
    if not new:
        return
    neighbours = Neighbours(tx, [each.new for each in new], last_old_id)
    by_source = defaultdict(list)
    for change in new:
        if change.same_as is not None or neighbours.matches:
            by_source[change.source].append(change)
    taken = {*plan.told_apart, *(each.old.id for each in changes if each.old)}
    sender_id = None if plan.is_typed_on_a_page else tx.actor.id
    asked = []
    for source, own in by_source.items():
        if source == TYPED and plan.has_new_key:
            taken.update(
                key for key, _ in neighbours.told_by([TYPED]) if neighbours.matches[key].reporter_id == tx.actor.id
            )
        search = _Search(neighbours, source, taken, sender_id)
        paired = _as_answered(own, search, taken)
        paired |= search.pair_up({index: each.new for index, each in enumerate(own) if index not in paired})
        for index, match_id in paired.items():
            others = dict.fromkeys(islice(search.all_for(own[index].new), 10 * MOST_SHOWN))
            alike = [neighbours.matches[each] for each in (match_id, *others)][:MOST_SHOWN]
            asked.append(about_a_new_match(tx, own[index], alike))
            if own[index].same_as is not None:
                _turn_into(tx, own[index], alike[0])
    tx.ask(*sorted(asked, key=lambda each: each.row or 0))


def _as_answered(changes: list[Change], search: _Search, taken: set[int]) -> dict[int, int]:
    """Return the match that `same_as` names for each change, by the change's index. Refuse one that it cannot be."""
    paired = {}
    for index, change in enumerate(changes):
        if change.same_as is None:
            continue
        if change.same_as not in search.all_for(change.new):
            unlike = fault("invalid_value", "Match {match_id} is not like this one.", match_id=change.same_as)
            raise InvalidError(unlike.at(field="same_as", row=change.row))
        paired[index] = change.same_as
        taken.add(change.same_as)
    return paired


def _turn_into(tx: Writing, change: Change, same: NamedMatch) -> None:
    """Make a change that would add a match into one that gives the stored match what it lacks."""
    account, stored = change.new, MatchRow.of(same)
    change.old, change.new, change.is_logged = stored, replace(stored), True
    if change.reported_by:
        change.warnings = []
        return
    if access.is_own(tx, tx.actor, stored):
        change.new = edits.filled_in(stored, account)
        if stored.external_id is None and stored.reporter_club_id == account.reporter_club_id:
            change.new.external_id = account.external_id
    if tx.import_id is None:  # An import has its own record of the matches that it holds.
        audit.note(tx, Action.SAME_MATCH, "match", stored.id)
    change.warnings = [_nothing_added(same, is_as_told=_says_all_of(change.new, account))]


def _says_all_of(match: MatchRow, account: MatchRow) -> bool:
    """Return whether the match agrees with everything that the account says."""
    stored, told = Outline.of(match), Outline.of(account)
    return all(value in (None, stored_value) for value, stored_value in zip(told, stored, strict=True))


def _nothing_added(stored: NamedMatch, *, is_as_told: bool) -> Fault:
    """Word the warning that a new match was taken as a stored one, and say so if the two differ."""
    if is_as_told:
        return warning("already_stored", "This is match {match_id}, so no match is added.", match_id=stored.id)
    return warning(
        "already_stored",
        "This is match {match_id}, so no match is added. It differs from what you sent, and stays so until it is "
        "corrected: {match}.",
        match_id=stored.id,
        match=in_words(stored),
    )


def already_stored(stored: NamedMatch) -> Fault:
    """Word the question about a stored match. It has no choices yet."""
    return question(
        "already_stored",
        "Match {match_id} is stored already: {match}. Is this the same match?",
        match_id=stored.id,
        match=in_words(stored),
    )


def about_a_new_match(tx: Writing, change: Change, alike: list[NamedMatch]) -> Fault:
    """Word the question whether a new match is one of some stored ones. It names the first."""
    choices = []
    for stored in alike:
        if change.file and not access.is_own(tx, tx.actor, stored):
            continue
        label = _same_as_label(change, stored.id)
        if stored is not alike[0]:
            label = phrase("{answer} ({match})", answer=label, match=in_words(stored))
        choices.append(Choice(label, "same_as", f"{change.row}={stored.id}" if change.row else str(stored.id)))
    return _offering_a_rematch(already_stored(alike[0]), change, *choices)


def _same_as_label(change: Change, match_id: int) -> Phrase:
    """Return the words for the answer `same_as`, which say what it would do on this way in."""
    if change.file:
        return phrase("It is match {id}: attach the file, and take its result", id=match_id)
    if change.reported_by:
        return phrase("It is match {id}: store nothing more", id=match_id)
    return phrase("It is match {id}: only fill in what that lacks", id=match_id)


def _offering_a_rematch(asked: Fault, change: Change, *others: Choice) -> Fault:
    """Return the question with the choices `others`, and last the choice that it is another match."""
    rematch = [REMATCH]
    if change.row:
        every_row = replace(REMATCH, label=phrase("They are other matches"))
        rematch = [Choice(REMATCH.label, "rematch_row", str(change.row)), every_row]
    is_answered = change.is_rematch or change.same_as is not None
    return asked.at(row=change.row).offering(*others, *rematch, is_answered=is_answered)


def about_a_changed_match(change: Change, other: NamedMatch) -> Fault:
    """Word the question whether a match that is being changed is the same as another."""
    return _offering_a_rematch(already_stored(other), change)


def ask_about_changed_matches(tx: Writing, changes: list[Change]) -> None:
    """Ask where a change, which is written already, makes a match like another that it was not like before."""
    changed = [each for each in changes if _may_have_become_alike(each)]
    if not changed:
        return
    neighbours = Neighbours(tx, [each.new for each in changed])
    before: dict[int, Outline | None] = dict(neighbours.outlines)
    for change in changed:
        before[change.new.id] = Outline.of(change.old) if change.old and not change.old.voided else None
    piles: dict[frozenset[Source], tuple[Pile, Pile]] = {}
    asked_about: set[int] = set()  # If the other match has changed too, it is not asked about these in turn.
    harmless = set()  # A thousand equal matches that change alike are looked at once.
    for change in changed:
        match_id, sources = change.new.id, frozenset(neighbours.sources[change.new.id])
        kind_of_change = before[match_id], neighbours.outlines[match_id], sources
        if kind_of_change in harmless:
            continue
        if sources not in piles:
            piles[sources] = _piles_for_a_change(neighbours, sources, asked_about)
        other_id = _first_newly_alike(match_id, neighbours.outlines[match_id], before, *piles[sources])
        if other_id is None:
            harmless.add(kind_of_change)
        else:
            asked_about.add(match_id)
            tx.ask(about_a_changed_match(change, neighbours.matches[other_id]))


def _first_newly_alike(
    match_id: int, now: Outline, before: Mapping[int, Outline | None], own: Pile, others: Pile
) -> int | None:
    """Return a match that this one is like now, and was not like before. One that was voided was like none."""
    was = before[match_id]
    for pile, rule in ((own, same_match.entered_twice), (others, partial(same_match.told_by_another, source=TYPED))):
        for other_id in pile.fitting(*rule(now)):
            other_was = before[other_id]
            were_alike = was is not None and other_was is not None and same_match.fits(other_was, rule(was))
            if other_id != match_id and not were_alike:
                return other_id
    return None


def _may_have_become_alike(change: Change) -> bool:
    """Return whether a change restores a match or alters its outline, and so must be compared with the others."""
    if change.old is None or change.new.voided or "already_stored" in change.not_asked:
        return False
    return change.old.voided or Outline.of(change.old) != Outline.of(change.new)


def _piles_for_a_change(neighbours: Neighbours, sources: frozenset[Source], taken: set[int]) -> tuple[Pile, Pile]:
    """Return the matches that share a source with a changed match, and the others.

    Those that one program has sent under other ids are in neither, since two ids are two matches.
    """
    programs = [each for each in sources if each.kind == "program"]
    with_other_ids = {key for key, _ in neighbours.told_by(programs)}
    own = {key: neighbours.outlines[key] for key, _ in neighbours.told_by(sources) if key not in with_other_ids}
    return Pile(own.items(), taken), Pile(neighbours.told_only_by_others(sources), taken)

"""How the stages before a playoff place those whom they put out."""

from collections import Counter
from collections.abc import Iterator, Sequence

from app.tournament.bouts import players_of
from app.tournament.places import followed_by, ranked
from app.tournament.stages import LAST, NameOrder, Placing, Stage, with_prizes

FEEDING = ("group", "qualifying")


def is_feeder(stage: Stage) -> bool:
    return stage.kind in FEEDING and not stage.is_casual


def tiers_of(feeders: Sequence[Stage]) -> list[list[Stage]]:
    """Stages that are played side by side are one tier. One that takes players from another comes after it."""
    tiers: list[list[Stage]] = []
    seen: set[int] = set()
    for stage in feeders:
        if not tiers or (stage.kind == "qualifying" and (not stage.bouts or not seen.isdisjoint(stage.players))):
            tiers.append([])
            seen.clear()
        tiers[-1].append(stage)
        seen |= stage.players
    return tiers


def _merits(tiers: Sequence[Sequence[Stage]]) -> Iterator[tuple[int, tuple[int, int], bool]]:
    """Each player's tier and how far they got in it, and whether that is certain. The last tier comes last."""
    for n, tier in enumerate(tiers):
        is_known = not any(stage.is_unclear for later in tiers[n:] for stage in later)
        for stage in tier:
            places = {x.player_id: x.place or stage.verdict.standing.get(x.player_id, LAST) for x in stage.contestants}
            if stage.verdict.out is not None:  # By the round of the last loss, whatever the size of the draw.
                steps = ranked({place: place for place in places.values()})
                places = {player: steps[place] for player, place in places.items()}
            for each in stage.contestants:
                yield each.player_id, (-n, places[each.player_id]), is_known and bool(each.place)


def class_placings(
    main: Stage | None, tiers: list[list[Stage]], listed: dict[int, str], order: NameOrder
) -> list[Placing]:
    earlier = [each for tier in tiers for stage in tier for each in stage.contestants]
    if main is None:
        groups = [each for tier in tiers for stage in tier if stage.kind == "group" for each in stage.placings]
        found = sorted(groups, key=lambda each: each.place or LAST)
    else:
        own, merits = {each.player_id: each for each in main.contestants}, {x[0]: x[1:] for x in _merits(tiers)}
        decided = {player: each.place for player, each in own.items() if each.place}
        is_decided = main.finished and 1 in decided.values() and len(decided) == len(own)
        places = followed_by(decided, {player: merit for player, (merit, _) in merits.items()})
        wins, losses = Counter[int](), Counter[int]()
        for each in earlier:
            wins[each.player_id] += each.wins
            losses[each.player_id] += each.losses
        names = {each.player_id: each.name for each in earlier if each.player_id not in own and not main.has_teams}
        others = [
            Placing(places[x] if is_decided and merits[x][1] else None, x, names[x], wins[x], losses[x])
            for x in sorted(names, key=lambda player: (places[player], order(names[player]), player))
        ]
        found = [*own.values(), *with_prizes(others, main.entered.prizes if main.entered else ())]
    known = {each.player_id for each in found}
    waiting = () if main and main.finished else sorted(listed.keys() - known, key=lambda x: (order(listed[x]), x))
    return [*found, *(Placing(None, player, listed[player], 0, 0) for player in waiting)]


def still_in(main: Stage | None, tiers: list[list[Stage]], placings: list[Placing]) -> list[Placing] | None:
    if main is None or main.finished:
        return None
    outs = [main.verdict.out, *(x.verdict.out for t in tiers[-1:] for x in t)]
    if None in outs or (main.bouts and not all(x.finished for tier in tiers for x in tier)):
        return None
    out = (outs[0] or set()) | (set[int]().union(*filter(None, outs[1:])) - players_of(main.bouts))
    return [each for each in placings if each.player_id not in out]

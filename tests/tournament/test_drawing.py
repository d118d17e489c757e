"""Making the draw, by the rules in domain.md. Each class is drawn and played in memory."""

from collections import Counter
from itertools import combinations

import pytest

from app.faults import ConflictError
from app.tournament.drawing import by_hand
from app.tournament.findings import doubts_about
from tests.support.drawn import CONSOLATION, FORMS, PLAYOFF, Evening, count_places, groups, stage


def findings(evening):
    event_class = evening.read()
    return [doubt.fault.code for each in event_class.stages for doubt in doubts_about(event_class, each, is_over=False)]


def places(evening):
    return {placing.player_id: placing.place for placing in evening.read().placings}


def pairs(pairings):
    return {frozenset(pairing.players) for pairing in pairings}


# Every form, with whatever may happen


def correct_a_recent_match(evening):
    """Flip a match that nothing has been played on top of."""
    if not evening.bouts:
        return
    bout = evening.dice.choice(list(evening.bouts.values())[-4:])
    later = [each for each in evening.bouts.values() if each.id > bout.id]
    in_earlier_stage = bout.stage not in ("Sluttspill", "Oppsamling")
    has_led_on = in_earlier_stage and any(each.stage == "Sluttspill" for each in evening.pairings)
    is_built_on = any(each.pair & bout.pair or (each.stage, each.round) != (bout.stage, bout.round) for each in later)
    has_consolation = any(each.stage == "Oppsamling" for each in evening.bouts.values())
    has_playoff = any(each.stage == "Sluttspill" for each in evening.bouts.values())
    if not (is_built_on or (has_led_on and (has_playoff or has_consolation))):
        evening.flip(bout.id)


def let_things_happen(evening):
    """Play a class to its end, and check at each step what must always hold."""
    dice = evening.dice
    evening.draw()
    while True:
        play = evening.play
        waiting = play.open_pairings
        at_once = [each for each in waiting if play.stage_of(each).rules.method != "schedule"]
        assert max(Counter(player for each in at_once for player in each.players).values(), default=0) <= 1
        assert len({each.table for each in at_once}) == len(at_once)
        assert not any(set(each.players) & set(evening.withdrawn) for each in waiting)
        if evening.can_draw() and (not waiting or dice.random() < 0.3):
            evening.draw()
            continue
        if not waiting:
            return
        luck = dice.random()
        if luck < 0.04 and len(evening.withdrawn) < len(evening.entrants) // 4:
            evening.withdraw(dice.choice(sorted(play.seated - set(evening.withdrawn))))
        elif luck < 0.12:
            correct_a_recent_match(evening)
        else:
            pairing = dice.choice(waiting)
            evening.win(dice.choice(pairing.players), pairing)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_ends_with_no_finding_and_the_places_of_an_independent_count(form):
    sizes = [*range(2, 13), 17, 40] if form == "all against all" else range(2, 41)
    for players in sizes:
        evening = Evening(FORMS[form], players, seed=players)
        let_things_happen(evening)
        event_class = evening.read()
        expected, in_consolation = count_places(evening)
        assert all(each.finished for each in event_class.stages), players
        assert findings(evening) == [], players
        assert places(evening) == expected, players
        assert expected.keys() == set(evening.entrants), players
        assert 1 in expected.values(), players
        if consolation := event_class.stage_named("Oppsamling"):
            assert {each.player_id: each.place for each in consolation.placings} == in_consolation, players


# A round that is drawn anew


def all_pairings(players):
    if not players:
        yield []
        return
    first, *rest = players
    for other in rest:
        for others in all_pairings([each for each in rest if each != other]):
            yield [(first, other), *others]


@pytest.mark.parametrize("form", ["table", "double_elimination", "triple_elimination"])
def test_each_round_is_as_good_as_the_best_of_all_pairings(form):
    for players in range(2, 13):
        evening = Evening([stage(form=form, rounds=6 if form == "table" else None)], players, seed=players)
        wins, losses, byes, met = Counter(), Counter(), Counter(), set()
        lives = {"table": 99, "double_elimination": 2, "triple_elimination": 3}[form]
        level = wins if form == "table" else losses

        def cost(chosen, level=level, met=met):
            return sum(frozenset(pair) in met for pair in chosen), sum((level[a] - level[b]) ** 2 for a, b in chosen)

        while evening.can_draw():
            still_in = [player for player in evening.entrants if losses[player] < lives]
            claims = {player: (byes[player], wins[player] if form == "table" else 0) for player in still_in}
            may_sit_out = [player for player in still_in if claims[player] == min(claims.values())]
            fields = [[each for each in still_in if each != out] for out in may_sit_out]
            best = min(
                cost(each) for field in (fields if len(still_in) % 2 else [still_in]) for each in all_pairings(field)
            )

            drawn = [tuple(pairing.players) for pairing in evening.draw()]
            assert cost(drawn) == best
            sitting_out = set(still_in) - {player for pair in drawn for player in pair}
            assert len(sitting_out) == len(still_in) % 2
            assert sitting_out <= set(may_sit_out)
            byes.update(sitting_out)
            wins.update(sitting_out)
            for pair in drawn:
                winner, loser = evening.dice.sample(pair, 2)
                evening.win(winner)
                wins[winner] += 1
                losses[loser] += 1
                met.add(frozenset(pair))


@pytest.mark.parametrize(
    ("form", "players"), [("knockout", 6), ("knockout", 4), ("double_elimination", 6), ("double_elimination", 5)]
)
def test_a_random_first_round_is_uniform(form, players):
    """By Pearson's test. A fair draw passes these limits of χ² 999 times in 1,000."""
    outcomes, limit = {("knockout", 6): (45, 78.7), ("knockout", 4): (3, 13.8)}.get((form, players), (15, 36.1))
    tries = 60 * outcomes
    seen = Counter()
    for seed in range(tries):
        evening = Evening([stage(form=form)], players, seed)
        seen[frozenset(pairs(each for each in evening.draw() if each.round == 1))] += 1
    assert len(seen) == outcomes
    assert sum((count - 60) ** 2 / 60 for count in seen.values()) < limit


def test_before_a_single_final_the_last_unbeaten_sits_out_and_one_match_decides():
    evening = Evening(FORMS["single final"], 4)
    for _ in range(2):
        for pairing in evening.draw():
            evening.win(min(pairing.players))
    (last_chance,) = evening.draw()
    assert 1 not in last_chance.players
    challenger = min(last_chance.players)
    evening.win(challenger)
    (final,) = evening.draw()
    assert final.is_final
    assert set(final.players) == {1, challenger}
    evening.win(challenger)
    assert not evening.can_draw()
    assert (places(evening)[challenger], places(evening)[1]) == (1, 2)


# Brackets, groups and playoffs


@pytest.mark.parametrize("players", [3, 5, 8, 11, 33])
def test_in_a_seeded_knockout_the_best_get_the_byes_and_the_two_best_meet_in_the_final(players):
    evening = Evening([stage(form="knockout", seeded=True)], players)
    evening.draw()
    byes = sorted(each.players[0] for each in evening.pairings if each.round == 1 and len(each.players) == 1)
    size = next(2**power for power in range(9) if 2**power >= players)
    assert byes == list(range(1, size - players + 1))
    evening.play_out()
    assert evening.bouts[max(evening.bouts)].pair == {1, 2}


def test_groups_differ_by_at_most_one_and_everyone_meets_once_in_as_few_rounds_as_can_be():
    evening = Evening(groups(3), 14)
    drawn = evening.draw()
    members = [
        {player for each in drawn if each.stage == group.stage for player in each.players} for group in groups(3)
    ]
    assert sorted(map(len, members)) == [4, 5, 5]
    assert sorted(map(sorted, (each.players for each in drawn))) == sorted(
        sorted(pair) for group in members for pair in combinations(group, 2)
    )
    assert max(each.round for each in drawn) == 5
    assert max(Counter((each.round, player) for each in drawn for player in each.players).values()) == 1
    assert max(Counter((each.round, each.table) for each in drawn).values()) == 1


def play_until_playoff(evening):
    while not any(each.stage == "Sluttspill" for each in evening.pairings):
        for pairing in evening.open or evening.draw():
            if pairing.stage != "Sluttspill":
                evening.win(min(pairing.players), pairing)
    return evening.open


@pytest.mark.parametrize("count", [2, 4, 8])
def test_group_winners_meet_runners_up_from_other_groups(count):
    evening = Evening([*groups(count), PLAYOFF], 3 * count, seed=count)
    first_round = play_until_playoff(evening)
    group_of = {
        player: each.stage for each in evening.pairings if each.stage != "Sluttspill" for player in each.players
    }
    winners = {min(player for player in group_of if group_of[player] == group) for group in group_of.values()}
    assert len(first_round) == count
    for pairing in first_round:
        assert len(winners & set(pairing.players)) == 1
        assert len({group_of[each] for each in pairing.players}) == 2


def test_a_tables_best_meets_the_last_who_goes_on():
    evening = Evening([stage("Serie", form="table", advance=4), PLAYOFF], 6)
    assert pairs(play_until_playoff(evening)) == {frozenset((1, 4)), frozenset((2, 3))}


def test_in_a_munkebjerg_four_from_main_meet_four_from_fighter():
    evening = Evening(FORMS["munkebjerg"], 19)
    first_round = play_until_playoff(evening)
    have_lost = {bout.loser_id for bout in evening.bouts.values()}
    assert [len(have_lost & set(pairing.players)) for pairing in first_round] == [1, 1, 1, 1]


def test_a_consolation_pairs_those_who_are_put_out_as_they_come_and_waits_for_the_last():
    evening = Evening([stage(form="knockout"), CONSOLATION], 8)
    one, two, three, four = (sorted(pairing.players) for pairing in evening.draw())
    evening.win(one[0])
    assert not evening.can_draw()
    for pair in (two, three):
        evening.win(pair[0])
    evening.withdraw(three[1])
    assert [set(each.players) for each in evening.draw() if each.stage] == [{one[1], two[1]}]
    evening.win(one[1])
    assert not evening.read().stage_named("Oppsamling").winners
    evening.play_out()
    consolation = evening.read().stage_named("Oppsamling")
    finalists = evening.bouts[max(each.id for each in evening.bouts.values() if not each.stage)].pair
    assert consolation.players == set(range(1, 9)) - finalists - {three[1]}
    assert four[1] in consolation.players
    assert [each.player_id for each in consolation.winners] == [min(consolation.players - {two[1]})]


def test_a_consolation_that_the_host_has_ended_waits_for_nobody():
    evening = Evening([stage(form="knockout", seeded=True), CONSOLATION], 8)
    evening.draw()
    for player in (1, 2):
        evening.win(player)
    evening.draw()
    evening.win(8)
    evening.stages[1] = CONSOLATION._replace(finished=True)
    evening.play_out()
    assert [(each.player_id, each.place) for each in evening.read().stage_named("Oppsamling").placings] == [
        (8, 1),
        (7, 2),
    ]


# When life happens


def test_a_correction_moves_the_right_player_on_in_a_bracket_and_leaves_the_other_pairings():
    evening = Evening([stage(form="knockout", seeded=True)], 8)
    evening.draw()
    wrong = evening.win(8)
    evening.win(4)
    evening.flip(wrong)
    assert pairs(evening.open) == {frozenset((1, 4)), frozenset((2, 7)), frozenset((3, 6))}


def test_a_correction_behind_a_played_match_stands_with_a_finding_and_names_no_wrong_winner():
    evening = Evening([stage(form="knockout", seeded=True)], 4)
    evening.draw()
    wrong = evening.win(4)
    evening.win(2)
    evening.win(4)
    evening.flip(wrong)
    assert findings(evening) == ["plays_on_after_loss"]
    assert set(places(evening).values()) == {None}
    assert len(evening.read().main.bouts) == 3


def test_a_correction_in_an_elimination_gives_the_seat_to_the_one_who_is_still_in():
    evening = Evening([stage(form="double_elimination")], 8)
    for _ in range(2):
        for pairing in evening.draw():
            evening.win(min(pairing.players))
    losses = Counter(bout.loser_id for bout in evening.bouts.values())
    wrong = next(bout for bout in reversed(evening.bouts.values()) if losses[bout.loser_id] == 2)
    before = pairs(evening.draw())
    evening.flip(wrong.id)
    assert pairs(evening.open) == {
        frozenset(wrong.loser_id if each == wrong.winner_id else each for each in pair) for pair in before
    }


def test_a_correction_in_a_group_changes_the_playoff_until_the_wrong_player_has_played_there():
    evening = Evening([stage("Serie", form="table", advance=2), PLAYOFF], 3)
    play_until_playoff(evening)
    (decisive,) = [bout.id for bout in evening.bouts.values() if bout.pair == {2, 3}]
    evening.flip(decisive)
    assert pairs(evening.open) == {frozenset((1, 3))}
    evening.win(3)
    evening.flip(decisive)
    assert findings(evening) == ["not_due_here"]
    assert not evening.read().main.winners


@pytest.mark.parametrize(("form", "players"), [("knockout", 7), ("knockout", 8), ("swiss", 7), ("all against all", 4)])
def test_a_late_entrant_gets_a_match_at_once_and_no_played_match_is_lost(form, players):
    evening = Evening(FORMS[form], players)
    played = evening.win(evening.draw()[0].players[0])
    evening.entrants.append(99)
    evening.keep(evening.play)
    assert any(99 in pairing.players for pairing in evening.open)
    evening.play_out(choose=max)
    assert places(evening)[99] == 1
    assert findings(evening) == []
    assert played in [bout.id for bout in evening.read().main.bouts]


def test_one_who_is_struck_off_leaves_their_opponent_to_whoever_sat_out():
    evening = Evening(FORMS["swiss"], 5)
    kept, broken = evening.draw()
    (sat_out,) = set(range(1, 6)) - {*kept.players, *broken.players}
    evening.entrants.remove(broken.players[0])
    evening.keep(evening.play)
    assert pairs(evening.open) == {frozenset(kept.players), frozenset((broken.players[1], sat_out))}


def test_a_finalist_who_withdraws_is_second_even_if_the_winner_goes_home_too():
    for form in ("knockout", "double elimination"):
        evening = Evening(FORMS[form], 2)
        evening.draw()
        evening.withdraw(1)
        evening.withdraw(2)
        assert places(evening) == {2: 1, 1: 2}


def test_a_swap_in_a_later_round_of_a_bracket_outlasts_a_correction():
    evening = Evening([stage(form="knockout", seeded=True)], 8)
    evening.draw()
    first, *_ = [evening.win(player) for player in (1, 2, 3, 4)]
    evening.keep(by_hand.swap(evening.play, 1, 3)[0])
    evening.flip(first)
    assert pairs(evening.open) == {frozenset((3, 4)), frozenset((2, 8))}


def test_those_who_have_played_or_face_each_other_cannot_be_swapped():
    evening = Evening([stage(form="knockout", seeded=True)], 8)
    evening.draw()
    evening.win(1)
    for one, other in ((8, 2), (1, 2), (2, 7), (2, 2)):
        with pytest.raises(ConflictError, match="cannot be swapped"):
            by_hand.swap(evening.play, one, other)


@pytest.mark.parametrize(
    "stages",
    [[], [stage(form="free")], [stage("Fighter")], [*groups(1), stage("Monrad", "qualifying"), PLAYOFF]],
    ids=["nothing", "free play", "no playoff", "groups and a qualifying"],
)
def test_stages_that_make_no_draw_are_refused(stages):
    with pytest.raises(ConflictError):
        Evening(stages, 4).draw()

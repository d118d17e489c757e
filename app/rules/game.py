"""Following one game of a transcript, as an umpire would: the turns, the cube and the checkers."""

from dataclasses import dataclass, field

from app.faults import Fault, fault, warning
from app.rules.board import START, Position, judge_play
from app.rules.record import Act, Entry, GameRecord
from app.rules.scoring import Kind, Side

MOST_FINDINGS = 100
"""Checking ends here. An illegal play takes long to judge, and a file can hold a hundred thousand."""
RESULT_ACTS = (Act.WIN, Act.RESIGN)
_HIGHEST_CUBE = 2**62


@dataclass(slots=True)
class GameReplay:
    """The state of a game in progress, and the faults that have been found in it."""

    number: int
    is_crawford: bool
    position: Position | None
    """As the player on turn sees it. None once it cannot be known."""
    last_to_play: Side | None = None
    cube: int = 1
    cube_owner: Side | None = None
    doubler: Side | None = None
    """Whose double awaits an answer."""
    winner: Side | None = None
    """Set when the play itself ends the game, and not by a resignation."""
    kind: Kind | None = None
    findings: list[Fault] = field(default_factory=list)

    @property
    def possible_points(self) -> list[int]:
        """Return what the game can be worth, lowest first. One may resign a single game, a gammon or a backgammon."""
        if self.kind:
            return [self.kind.points(self.cube)]
        return sorted({kind.points(self.cube) for kind in Kind})

    def add_finding(self, entry: Entry, finding: Fault) -> None:
        """Record a fault, located at this game and the entry's line."""
        self.findings.append(finding.at(game=self.number, line=entry.line))

    def play(self, entry: Entry) -> None:
        """Follow a roll and its play, and record any fault. A double that was not answered counts as taken."""
        if self.doubler is not None:
            self.add_finding(entry, fault("unanswered_double", "Play goes on, but the double was not answered."))
            self._turn_cube(self.doubler.other)
        opens_with_double = self.last_to_play is None and entry.roll[0] == entry.roll[1]
        if opens_with_double and entry.act is Act.PLAY and self.position:
            self.add_finding(entry, warning("illegal_play", "A game cannot open with a double."))
        is_out_of_turn = self.last_to_play is entry.side
        self.last_to_play = entry.side
        if self.position is None:
            return
        if entry.act is Act.PLAY and not is_out_of_turn:
            self._move_checkers(entry, self.position)
        else:
            self.position = None
            self.add_finding(entry, _why_position_is_lost(entry, is_out_of_turn))

    def _move_checkers(self, entry: Entry, position: Position) -> None:
        """Make the entry's play, warn if it is illegal, and set the winner if it ends the game."""
        after, objection = judge_play(position, entry.roll, entry.moves, entry.written)
        if after is None:
            self.position = None
            unchecked = warning("illegal_play", "{why} The rest of this game's plays are not checked.", why=objection)
            self.add_finding(entry, unchecked)
            return
        if objection:
            self.add_finding(entry, Fault("illegal_play", objection, "warning"))
        self.position = after.turned()
        if kind := after.won():
            self.winner = entry.side
            self.kind = kind

    def double(self, entry: Entry) -> None:
        """Follow the offer of a double, and record a fault if it is not allowed. It awaits an answer either way."""
        if objection := self._objection_to_double(entry):
            self.add_finding(entry, objection)
        self.doubler = entry.side

    def _objection_to_double(self, entry: Entry) -> Fault | None:
        """Return why this double is not allowed now, or None if it is."""
        if self.is_crawford:
            return fault("crawford_double", "Nobody may double in the Crawford game.")
        if self.cube_owner is entry.side.other:
            return fault("cube_not_owned", "This player doubles, but the opponent owns the cube.")
        if self.last_to_play is not entry.side.other or self.doubler is not None:
            return fault("double_out_of_turn", "A player may double only on their own turn, before rolling.")
        if entry.value not in (None, self.cube * 2):
            return fault(
                "wrong_cube",
                "The cube is on {cube}, so a double takes it to {doubled}, not {value}.",
                cube=self.cube,
                doubled=self.cube * 2,
                value=entry.value,
            )
        return None

    def answer_double(self, entry: Entry) -> None:
        """Follow a take, which turns the cube, or a drop, which ends the game. Record a fault if nobody has doubled."""
        if self.doubler is not entry.side.other:
            self.add_finding(entry, fault("no_double", "This answers a double that the opponent has not offered."))
        if entry.act is Act.TAKE:
            self._turn_cube(entry.side)
        else:
            self.winner = entry.side.other
            self.kind = Kind.DROPPED

    def _turn_cube(self, taker: Side) -> None:
        """Double the cube's value, and give it to the player who took."""
        self.cube = min(self.cube * 2, _HIGHEST_CUBE)
        self.cube_owner = taker
        self.doubler = None


def replay_game(game: GameRecord, *, is_crawford: bool, check_plays: bool) -> GameReplay:
    """Follow a game to its end, and return its final state with the faults found.

    An illegal play stands, so the game goes on from it as played.
    """
    can_follow_checkers = check_plays and not game.is_damaged
    replay = GameReplay(game.number, is_crawford, position=START if can_follow_checkers else None)
    entries = [entry for entry in game.entries if entry.act not in RESULT_ACTS]
    if entries and is_unplayed_roll(entries[-1]):  # Rolled, and then resigned.
        entries.pop()
    for entry in entries:
        if len(replay.findings) > MOST_FINDINGS:
            break
        if replay.winner is not None:
            replay.add_finding(entry, fault("play_after_end", "The game was already over before this entry."))
            break
        if entry.act is Act.DOUBLE:
            replay.double(entry)
        elif entry.act is Act.TAKE or entry.act is Act.DROP:
            replay.answer_double(entry)
        else:
            replay.play(entry)
    return replay


def is_unplayed_roll(entry: Entry) -> bool:
    """Return whether the entry is a roll with no moves, or with moves that are not known."""
    return entry.act is Act.UNKNOWN_PLAY or (entry.act is Act.PLAY and not entry.moves)


def _why_position_is_lost(entry: Entry, is_out_of_turn: bool) -> Fault:
    """Return the warning that says why the checkers cannot be followed beyond this entry."""
    if entry.act is Act.MARKED_ILLEGAL:
        return warning(
            "illegal_play",
            "The file marks this play as illegal. The rest of this game's plays are not checked.",
        )
    if is_out_of_turn:
        return warning(
            "missing_turn",
            "The same player rolls twice in a row. The rest of this game's plays are not checked.",
        )
    return warning("unknown_play", "This play is not recorded. The rest of this game's plays are not checked.")

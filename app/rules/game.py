"""Replay one game of a transcript: the turns, the cube and the checkers."""

from dataclasses import dataclass, field

from app.faults import Fault, fault, warning
from app.rules.board import START, Position, judge_play
from app.rules.record import Act, Entry, GameRecord
from app.rules.scoring import Kind, Side

MOST_FINDINGS = 100
"""Checking ends here. An illegal play takes long to judge, and a file can hold a hundred thousand."""
_RESULTS = (Act.WIN, Act.RESIGN)


@dataclass(slots=True)
class GameReplay:
    """A game in progress, as an umpire follows it."""

    number: int
    is_crawford: bool
    position: Position | None
    """As the player on turn sees it. None once it cannot be known."""
    turn: Side | None = None
    cube: int = 1
    owner: Side | None = None
    doubler: Side | None = None
    """Whose double awaits an answer."""
    winner: Side | None = None
    """Set when the play itself ends the game, and not by a resignation."""
    kind: Kind | None = None
    findings: list[Fault] = field(default_factory=list)

    @property
    def values(self) -> list[int]:
        """What the game can be worth. A player may resign a single game, a gammon or a backgammon."""
        return sorted({kind.points(self.cube) for kind in ([self.kind] if self.kind else Kind)})

    def note(self, entry: Entry, finding: Fault) -> None:
        self.findings.append(finding.at(game=self.number, line=entry.line))

    def play(self, entry: Entry) -> None:
        if self.doubler is not None:
            self.note(entry, fault("unanswered_double", "Play goes on, but the double was not answered."))
            self._turn_cube(self.doubler.other)
        if self.turn is None and entry.roll[0] == entry.roll[1] and entry.act is Act.PLAY and self.position:
            self.note(entry, warning("illegal_play", "A game cannot open with a double."))
        out_of_turn = self.turn is entry.side
        self.turn = entry.side
        if self.position is None:
            return
        if entry.act is Act.PLAY and not out_of_turn:
            self._move_checkers(entry, self.position)
        else:
            self.position = None
            self.note(entry, _why_position_is_lost(entry, out_of_turn))

    def _move_checkers(self, entry: Entry, position: Position) -> None:
        after, objection = judge_play(position, entry.roll, entry.moves, entry.written)
        if objection and after:
            self.note(entry, Fault("illegal_play", objection, "warning"))
        elif objection:
            self.note(
                entry,
                warning("illegal_play", "{why} The rest of this game's plays are not checked.", why=objection),
            )
        self.position = after.turned() if after else None
        if after and (kind := after.won()):
            self.winner, self.kind = entry.side, kind

    def double(self, entry: Entry) -> None:
        if self.is_crawford:
            self.note(entry, fault("crawford_double", "Nobody may double in the Crawford game."))
        elif self.owner is entry.side.other:
            self.note(entry, fault("cube_not_owned", "This player doubles, but the opponent owns the cube."))
        elif self.turn is not entry.side.other or self.doubler is not None:
            self.note(
                entry,
                fault("double_out_of_turn", "A player may double only on their own turn, before rolling."),
            )
        elif entry.value not in (None, self.cube * 2):
            self.note(
                entry,
                fault(
                    "wrong_cube",
                    "The cube is on {cube}, so a double takes it to {doubled}, not {value}.",
                    cube=self.cube,
                    doubled=self.cube * 2,
                    value=entry.value,
                ),
            )
        self.doubler = entry.side

    def answer(self, entry: Entry) -> None:
        if self.doubler is not entry.side.other:
            self.note(entry, fault("no_double", "This answers a double that the opponent has not offered."))
        if entry.act is Act.TAKE:
            self._turn_cube(entry.side)
        else:
            self.winner, self.kind = entry.side.other, Kind.DROPPED

    def _turn_cube(self, taker: Side) -> None:
        self.cube, self.owner, self.doubler = min(self.cube * 2, 2**62), taker, None


def _why_position_is_lost(entry: Entry, out_of_turn: bool) -> Fault:
    if entry.act is Act.MARKED_ILLEGAL:
        return warning(
            "illegal_play",
            "The file marks this play as illegal. The rest of this game's plays are not checked.",
        )
    if out_of_turn:
        return warning(
            "missing_turn",
            "The same player rolls twice in a row. The rest of this game's plays are not checked.",
        )
    return warning("unknown_play", "This play is not recorded. The rest of this game's plays are not checked.")


def is_unplayed_roll(entry: Entry) -> bool:
    return entry.act is Act.UNKNOWN_PLAY or (entry.act is Act.PLAY and not entry.moves)


def replay_game(game: GameRecord, *, is_crawford: bool, check_plays: bool) -> GameReplay:
    """Follow a game to its end. An illegal play stands, so the game goes on from it as played."""
    replay = GameReplay(game.number, is_crawford, START if check_plays and not game.is_damaged else None)
    entries = [entry for entry in game.entries if entry.act not in _RESULTS]
    if entries and is_unplayed_roll(entries[-1]):  # Rolled, and then resigned.
        entries.pop()
    for entry in entries:
        if len(replay.findings) > MOST_FINDINGS:
            break
        if replay.winner is not None:
            replay.note(entry, fault("play_after_end", "The game was already over before this entry."))
            break
        if entry.act is Act.DOUBLE:
            replay.double(entry)
        elif entry.act is Act.TAKE or entry.act is Act.DROP:
            replay.answer(entry)
        else:
            replay.play(entry)
    return replay

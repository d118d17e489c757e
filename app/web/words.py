"""What the pages call the codes that the services use."""

from app.faults import phrase

OUTCOMES = {
    "played": phrase("Played"),
    "time_loss": phrase("Lost on time"),
    "retired": phrase("Retired"),
    "walkover": phrase("Walkover"),
}
KINDS = {
    "single": phrase("Single game"),
    "gammon": phrase("Gammon"),
    "backgammon": phrase("Backgammon"),
    "dropped": phrase("Double refused"),
}
ROLES = {"secretary": phrase("Secretary"), "editor": phrase("Editor"), "admin": phrase("Admin")}
SUBJECTS = {
    "match": phrase("Match"),
    "player": phrase("Player"),
    "club": phrase("Club"),
    "event": phrase("Event"),
    "import": phrase("Import"),
    "edition": phrase("Edition"),
    "user": phrase("User"),
    "archive": phrase("Archive"),
}
COLUMNS = {
    "date": phrase("Date"),
    "time": phrase("Time"),
    "winner": phrase("Winner"),
    "loser": phrase("Loser"),
    "player1": phrase("Player 1"),
    "player2": phrase("Player 2"),
    "length": phrase("Length"),
    "score": phrase("Score"),
    "winner_score": phrase("Winner's points"),
    "loser_score": phrase("Loser's points"),
    "player1_score": phrase("Player 1's points"),
    "player2_score": phrase("Player 2's points"),
    "winner_number": phrase("Winner's member number"),
    "loser_number": phrase("Loser's member number"),
    "outcome": phrase("Outcome"),
    "round": phrase("Round"),
    "event": phrase("Event"),
    "class": phrase("Class"),
    "stage": phrase("Stage"),
    "name": phrase("Name"),
    "club": phrase("Club"),
    "member_number": phrase("Member number"),
    "opening_rating": phrase("Opening rating"),
    "opening_matches": phrase("Opening matches"),
    "ignore": phrase("Ignore"),
}
"""What a column of an import can be mapped to on the page."""
FIELDS = COLUMNS | {
    "played_on": phrase("Date"),
    "played_at": phrase("Time"),
    "rated": phrase("Rated"),
    "voided": phrase("Voided"),
    "event_id": phrase("Event"),
    "games": phrase("Scoresheet"),
    "start_score": phrase("Start score"),
    "club_id": phrase("Club"),
    "aliases": phrase("Aliases"),
    "opening": phrase("Opening balance"),
    "starts_on": phrase("First day"),
    "ends_on": phrase("Last day"),
    "role": phrase("Role"),
    "disabled": phrase("Disabled"),
    "withdrawn": phrase("Withdrawn"),
    "undone": phrase("Undone"),
    "title": phrase("Title"),
    "as_of": phrase("As of"),
    "official": phrase("Official"),
    "matches": phrase("Matches"),
    "new_players": phrase("New players"),
    "token_id": phrase("Token"),
    "duplicate_id": phrase("Duplicate"),
    "other_id": phrase("Not the same as"),
    "other_member_numbers": phrase("Member numbers of merged duplicates"),
    "merged_into": phrase("Merged into"),
    "written_at": phrase("Date"),
    "rating": phrase("Rating"),
    "opponent_rating": phrase("Opponent's rating"),
    "experience": phrase("Matches before"),
    "year": phrase("Year"),
    "reason": phrase("Reason"),
    "duplicate": phrase("Duplicate"),
    "entrants": phrase("Entrants"),
    "placings": phrase("Places"),
    "place": phrase("Place"),
    "team": phrase("Team"),
    "prize": phrase("Prize"),
}
PLACES = {
    "matches": phrase("Match"),
    "events": phrase("Event"),
    "editions": phrase("Edition"),
    "users": phrase("User name"),
    "audit": phrase("Audit log"),
    "imports": phrase("Import"),
    "entered_stages": phrase("Places"),
    "entered_places": phrase("Places"),
}
"""Where a text that names a player stands."""
USES = {
    "players": phrase("Players"),
    "users": phrase("Users"),
    "events": phrase("Events"),
    "matches": phrase("Matches"),
    "imports": phrase("Imports"),
    "entered_stages": phrase("Stages with entered places"),
}
"""What an event or a club has, by table."""
ROUNDS = (
    phrase("Preliminary round"),
    phrase("Quarter-final"),
    phrase("Semi-final"),
    phrase("Bronze match"),
    phrase("Final"),
)
"""Labels to offer, which `app.tournament.rounds` reads in both languages."""
DONE = {
    "saved": phrase("Saved."),
    "unchanged": phrase("Nothing was changed."),
    "secret_shown": phrase(
        "That has been done already. A link or a token is shown only once, so make a new one if it is lost."
    ),
    "upload_gone": phrase("That upload has been used already, or has expired."),
    "two_people": phrase("The two are marked as two people."),
    "imported": phrase("The file is imported."),
    "undone": phrase("The import is undone."),
    "published": phrase("The edition is published."),
    "withdrawn": phrase("The edition is withdrawn."),
    "merged": phrase("The two are now one player."),
    "one_now": phrase("The two are now one."),
    "removed": phrase("It is removed."),
    "anonymised": phrase("The name is removed."),
    "signed_out": phrase("You are signed out."),
    "password": phrase("Your password is set, and you are signed in."),
}

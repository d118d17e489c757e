"""What the pages call the codes that the services use. Templates get this module as `words`."""

from app.faults import phrase
from app.rating import regulation
from app.rules.facts import LABELS
from app.services import matches

LEFT_OUT_REASONS = {
    "other_class": phrase("Has other classes, or spells the class another way"),
    "no_class": phrase("Has no class, and the series counts only one"),
    "no_results": phrase("Has no results"),
    "unfinished": phrase("Is not finished, and gives no points yet"),
    "unknown_field": phrase("The number of entrants is not known"),
    "small_field": phrase("Has too few entrants"),
    "no_points": phrase("Has no place or win that the rule gives points for"),
    "after_closing": phrase("Did not count when the series was closed"),
    "no_club": phrase("Has no club, and the series counts only its own club's events"),
    "other_club": phrase("Is another club's"),
    "not_named": phrase("Is not among the events that are chosen for the series"),
}
"""Why an event does not count in a series, with what most likely needs mending first."""
OUTCOMES = matches.OUTCOMES
"""How a match ended."""

REGULATION = regulation.TITLES
"""The figures of a regulation."""

GAME_KINDS = {
    "single": phrase("Single game"),
    "gammon": phrase("Gammon"),
    "backgammon": phrase("Backgammon"),
    "dropped": phrase("Double refused"),
}
"""How a game was won."""

ROLES = {
    "secretary": phrase("Secretary"),
    "editor": phrase("Editor"),
    "admin": phrase("Admin"),
    "player": phrase("Player"),
    "backup": phrase("Backup machine"),
}
"""The roles of users."""

LANGUAGES = {"nb": "Norsk", "en": "English"}
"""The languages, each by its own name."""

STATES = {
    "pending": phrase("Waits for confirmation"),
    "confirmed": phrase("Confirmed"),
    "rejected": phrase("Rejected"),
    "withdrawn": phrase("Withdrawn"),
    "expired": phrase("Expired"),
    "open": phrase("Waits for an answer"),
    "answered": phrase("Answered"),
    "corrected": phrase("Corrected"),
    "voided": phrase("Voided"),
}
"""The states of a submission or a dispute."""

SUBJECTS = {
    "match": phrase("Match"),
    "player": phrase("Player"),
    "club": phrase("Club"),
    "event": phrase("Event"),
    "import": phrase("Import"),
    "edition": phrase("Edition"),
    "user": phrase("User"),
    "archive": phrase("Archive"),
    "backup": phrase("Backups"),
    "series": phrase("Series"),
    "submission": phrase("Report"),
    "dispute": phrase("Dispute"),
    "regulation": phrase("Regulation"),
    "federation": phrase("The federation"),
}
"""What an entry in the audit log can be about."""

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
    "event": phrase("Event"),
    **{label.name: label.title for label in LABELS},
    "name": phrase("Name"),
    "club": phrase("Club"),
    "member_number": phrase("Member number"),
    "opening_rating": phrase("Opening rating"),
    "opening_matches": phrase("Opening matches"),
    "country": phrase("Country"),
    "guest": phrase("Guest"),
    "member_through": phrase("Member through"),
    "paid": phrase("Has paid"),
    "external_id": phrase("External id"),
    "ignore": phrase("Ignore"),
}
"""What a column of an import can be mapped to on the page."""

FIELDS = COLUMNS | {
    "season_points": phrase("Points"),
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
    "venue": phrase("Venue"),
    "starts_at": phrase("Starts at"),
    "link": phrase("Web address"),
    "for_members": phrase("For members"),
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
    "former_clubs": phrase("Former clubs"),
    "club_since": phrase("Day of the transfers"),
    "since": phrase("First day"),
    "until": phrase("Last day"),
    "event_ids": phrase("Events"),
    "rule": phrase("Rule"),
    "points": phrase("Points"),
    "hand_points": phrase("Points"),
    "self_reporting": phrase("Members may report their own matches"),
    "player_id": phrase("Player"),
    "duplicate": phrase("Duplicate"),
    "entrants": phrase("Entrants"),
    "placings": phrase("Places"),
    "place": phrase("Place"),
    "team": phrase("Team"),
    "teams": phrase("Teams"),
    "matches_per_fixture": phrase("Matches in a fixture"),
    "points_per_fixture": phrase("Points for a fixture"),
    "fixtures": phrase("Fixtures"),
    "prize": phrase("Prize"),
    "stages": phrase("How it is played"),
    "player_ids": phrase("Entrants"),
    "absent": phrase("Absent"),
    "symbol": phrase("Symbol"),
    "checkpoint": phrase("Checkpoint"),
    "checkpoints": phrase("Checkpoints"),
    "source": phrase("Source"),
    "last_played": phrase("Last played"),
    "guest_since": phrase("Guest from"),
    "guest_until": phrase("Guest until"),
    "unlisted_since": phrase("Off the lists from"),
    "own_start_rating": phrase("Own start rating"),
    "contact": phrase("Contact"),
    "privacy_nb": phrase("Privacy text in Norwegian"),
    "privacy_en": phrase("Privacy text in English"),
    **REGULATION,
}
"""Every field that has a title. The audit log shows only the fields that are named here."""

STAGE_KINDS = {
    "group": phrase("A group"),
    "qualifying": phrase("Qualifying"),
    "main": phrase("Main draw"),
    "consolation": phrase("Consolation"),
    "side": phrase("Side event"),
}
"""The part that a stage has in its class."""

STAGE_SETTINGS = {
    "length": phrase("Length"),
    "final_length": phrase("Length of the final"),
    "rounds": phrase("Rounds of a Swiss"),
    "advance": phrase("How many go on"),
    "seeded": phrase("Seeded by rating"),
    "single_final": phrase("A single final"),
}
STAGE_FORMS = {
    "knockout": phrase("Knockout"),
    "double_elimination": phrase("Double elimination"),
    "triple_elimination": phrase("Triple elimination"),
    "table": phrase("Most wins"),
    "free": phrase("Free play"),
}
"""How a stage is played."""

MENTION_LOCATIONS = {
    "matches": phrase("Match"),
    "events": phrase("Event"),
    "editions": phrase("Edition"),
    "users": phrase("User name"),
    "clubs": phrase("Club"),
    "aliases": phrase("Aliases"),
    "audit": phrase("Audit log"),
    "imports": phrase("Import"),
    "entered_stages": phrase("Places"),
    "entered_places": phrase("Places"),
    "declared_stages": phrase("How it is played"),
    "entrants": phrase("Entrants"),
    "withdrawals": phrase("Withdrawals"),
    "byes": phrase("Byes"),
    "pairings": phrase("Pairings"),
    "sign_ups": phrase("Sign-ups"),
    "titles": phrase("Title"),
    "teams": phrase("Teams"),
    "series": phrase("Series"),
    "hand_points": phrase("Series"),
    "submissions": phrase("Report"),
    "disputes": phrase("Dispute"),
    "frozen_scores": phrase("Series"),
    "checkpoints": phrase("Checkpoint"),
    "federation": phrase("Name and privacy"),
}
"""Where a text that names a player stands, by table."""

USES = {
    "players": phrase("Players"),
    "users": phrase("Users"),
    "events": phrase("Events"),
    "matches": phrase("Matches"),
    "imports": phrase("Imports"),
    "entered_stages": phrase("Stages with entered places or prizes"),
    "series": phrase("Seasons"),
    "series_events": phrase("Seasons"),
    "aliases": phrase("Aliases"),
    "audit": phrase("Audit log"),
    "disputes": phrase("Disputes"),
    "notices": phrase("Notices"),
    "checkpoints": phrase("Checkpoints"),
    "distinct_players": phrase("Marked as two people"),
    "entered_places": phrase("Places"),
    "declared_stages": phrase("How it is played"),
    "entrants": phrase("Listed as entrants"),
    "withdrawals": phrase("Withdrawals"),
    "byes": phrase("Byes"),
    "titles": phrase("Titles"),
    "leagues": phrase("Team league"),
    "teams": phrase("Teams"),
    "squad_members": phrase("Listed in squads"),
    "scheduled_fixtures": phrase("Fixtures"),
    "pairings": phrase("Pairings"),
    "sign_ups": phrase("Sign-ups"),
    "exceptions": phrase("Exception marked"),
    "former_clubs": phrase("Former clubs"),
    "hand_points": phrase("Points by hand"),
    "remembered_names": phrase("Remembered names"),
    "submissions": phrase("Reported matches"),
    "sent_versions": phrase("Versions sent by a sheet or a program"),
}
"""What a player, an event or a club has, by table."""

ROUNDS = (
    phrase("Preliminary round"),
    phrase("Quarter-final"),
    phrase("Semi-final"),
    phrase("Bronze match"),
    phrase("Final"),
)
"""The names of rounds that a form suggests, which `app.tournament.labels` reads in both languages."""

DONE = {
    "saved": phrase("Saved."),
    "regulation": phrase("The regulations are changed, and the ratings follow them."),
    "checkpoint": phrase("The checkpoint is saved."),
    "checkpoint_gone": phrase("The checkpoint is taken back."),
    "adopted": phrase("The printed list is adopted."),
    "bye": phrase("The bye is saved."),
    "drawn": phrase("The draw is made."),
    "draw_taken_back": phrase("The draw is taken back."),
    "stand_in": phrase("The stand-in is in the squad."),
    "swapped": phrase("The two are swapped."),
    "signed_up": phrase("You are signed up."),
    "sign_up_cancelled": phrase("You are no longer signed up."),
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
    "closed": phrase("The series is closed, and its table is frozen."),
    "reported": phrase("The match is reported. It counts once it is confirmed."),
    "confirmed": phrase("Confirmed."),
    "all_confirmed": phrase("The ticked reports are confirmed, and now stand among the matches."),
    "rejected": phrase("The report is rejected. The player finds your reason in their inbox."),
    "report_withdrawn": phrase("The report is withdrawn."),
    "report_edited": phrase("The report is changed. It counts once it is confirmed."),
    "transcript_removed": phrase("The transcript is removed."),
    "rejection_read": phrase("The report has left your inbox. It still stands under My reports."),
    "answered": phrase("The answer is sent, and the dispute is closed."),
    "findings_left": phrase("The event has left the inbox, until it has a new finding."),
    "corrected": phrase("The match is corrected."),
    "voided": phrase("The match is voided, and counts for nothing."),
    "restored": phrase("The match is restored."),
    "renamed": phrase("The user name is changed. Tell the player, who signs in with it."),
    "sessions_ended": phrase("The user is signed out everywhere."),
    "backed_up": phrase("The backup is taken."),
    "revoked": phrase("The token is revoked."),
    "points_gone": phrase("The points are taken back."),
    "transfer_gone": phrase("The transfer is taken back."),
    "reopened": phrase("The series is open again."),
    "disputed": phrase("Your dispute is sent. The answer will stand here."),
    "one_now": phrase("The two are now one."),
    "removed": phrase("It is removed."),
    "anonymised": phrase("The name is removed."),
    "access_ended": phrase("The access is ended."),
    "handed_over": phrase("Your access is ended, and the job is handed over. Thank you for your work."),
    "link_used": phrase("That password link has been used already."),
    "signed_out": phrase("You are signed out."),
    "notices_read": phrase("The notices have left your inbox."),
    "address_given": phrase("A link is on its way. Follow it to confirm the address."),
    "address_confirmed": phrase("The mail address is confirmed."),
    "address_removed": phrase("Your mail address is removed."),
    "sign_in_ended": phrase("That sign-in is ended."),
    "sign_ins_ended": phrase("You are signed out everywhere else."),
    "reset_asked": phrase("If a user has confirmed that address, a link is on its way to it."),
    "password_cost_address": phrase(
        "Your password is set, and you are signed in. "
        "For safety, an officer's link removes your mail address. Give it again under My account."
    ),
    "password_without_address": phrase(
        "Your password is set, and you are signed in. "
        "To be able to reset it yourself, give your mail address under My account."
    ),
    "password": phrase("Your password is set, and you are signed in."),
}
"""The notice that a page shows for `?done=`, after a form has been carried out."""

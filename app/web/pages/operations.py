"""The admin's pages about the installation: its backups, and what the doctor finds."""

from fastapi import Request, Response

from app.faults import ForbiddenError, fault
from app.http import proxy_check
from app.http.backup_download import send_new_backup
from app.http.readers import anew_in_helper
from app.http.routes import site_url
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.operations import backups, doctor, fetching
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router("/admin")


@router.get("/backups", Permission.MAINTAIN)
def show_backups(tx: Reading, visit: Visit) -> Response:
    """Show the service's own backups, when one last left the machine, and how another machine can fetch them."""
    overview = backups.overview(tx, visit.actor)
    age = doctor.age_in_words(tx.now - overview.items[0].written_at) if overview.items else None
    cron_line = fetching.cron_line(site_url(visit.request))
    return visit.page("backups.html", backups=overview, age=age, token_line=fetching.TOKEN_LINE, cron_line=cron_line)


@router.post("/backups", Permission.MAINTAIN, again=show_backups)
def back_up_now(visit: Visit) -> Response:
    """Take a backup into the service's own folder, and log it. The write lock is held only for the logging."""
    if earlier := visit.earlier_answer():
        return earlier
    backup = backups.back_up_now(visit.archive, visit.actor)

    def note_backup(tx: Writing) -> Done:
        """Log the backup, and lead back to the page."""
        backups.note_backup(tx, backup)
        return saved("/admin/backups", "backed_up")

    return visit.change(note_backup)


@router.get("/backups/latest", Permission.MAINTAIN)
def download_backup(tx: Reading, visit: Visit) -> Response:
    """Send a new backup as a download, if the admin has asked for it."""
    if not _is_users_own_choice(visit.request):
        raise ForbiddenError(fault("not_asked_for", "To download a backup, open Backups and use the button there."))
    return send_new_backup(tx, visit.request, visit.actor)


@router.get("/doctor", Permission.MAINTAIN)
def show_doctor(tx: Reading, visit: Visit) -> Response:
    """Show what the installation lacks, and what to do about it."""
    diagnosis = anew_in_helper(tx, doctor.examine, visit.actor, proxy_check.judge_request(visit.request))
    return visit.page("doctor.html", diagnosis=diagnosis, titles=doctor.TITLES)


def _is_users_own_choice(request: Request) -> bool:
    """Return False if the browser says that another site has led it here, or that it only loads the address ahead."""
    is_from_elsewhere = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    is_loaded_ahead = any(name in request.headers for name in ("sec-purpose", "purpose", "x-purpose", "x-moz"))
    return not is_from_elsewhere and not is_loaded_ahead

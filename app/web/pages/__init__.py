"""The site's page functions, in one module for each subject. `ROUTES` gathers their routes.

A page function reads its form, calls a service, and shows a template or says where the form leads. The rules are left
to the services, and signing in, transactions and refusals to `app.web.route`. A function named `show_…` shows a page,
and is also what shows a refused form again.

Routes are tried in the order in which they are defined, so a fixed address such as /players/new must stand above one
with an id, such as /players/{player_id}.

Begin with `sign_in`, which is short, and then `matches`.
"""

from app.http.routes import Route
from app.web.pages import (
    account,
    admin,
    entering,
    events,
    federation,
    formula,
    hand_over,
    imports,
    inbox,
    leagues,
    lists,
    matches,
    merging,
    offline,
    operations,
    other_sites,
    outbox,
    pairings,
    places,
    player_forms,
    players,
    records,
    regulations,
    running,
    series,
    sign_in,
    tournaments,
)

ROUTES: list[Route] = [
    *lists.router.routes,
    *records.router.routes,
    *player_forms.router.routes,
    *players.router.routes,
    *matches.router.routes,
    *imports.router.routes,
    *running.router.routes,
    *pairings.router.routes,
    *events.router.routes,
    *tournaments.router.routes,
    *places.router.routes,
    *leagues.router.routes,
    *formula.router.routes,
    *series.router.routes,
    *regulations.router.routes,
    *inbox.router.routes,
    *sign_in.router.routes,
    *account.router.routes,
    *admin.router.routes,
    *entering.router.routes,
    *outbox.router.routes,
    *offline.router.routes,
    *operations.router.routes,
    *federation.router.routes,
    *hand_over.router.routes,
    *merging.router.routes,
    *other_sites.router.routes,
]

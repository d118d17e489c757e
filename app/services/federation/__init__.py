"""The federation's own face: its name, which is also the site's, whom to contact, and the privacy text.

How a text is laid out on a page is left to `app.web.prose`.

Terms: the *standard* name and privacy texts come with the release, and hold until an admin sets others. They are never
stored, so they follow each new release. The standard texts are privacy.nb.txt and privacy.en.txt in this folder.

Begin with `get` and `correct` in `register.py`.
"""

from app.services.federation.register import (
    Federation,
    FederationCorrection,
    correct,
    get,
    refresh_site_name,
    site_name,
    standard,
)

"""The federation's own face: its name, which is also the site's, and whom to contact.

Begin with `get` in `register.py`.
"""

from app.services.federation.register import Federation, get

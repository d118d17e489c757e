"""nbf-rating: the rating service for Norwegian backgammon.

Players and matches are the facts, and every rating is derived from them by one replay over one order.

Begin with docs/architecture.md, which maps the packages. `main` assembles the service, and `cli` is the command.
"""

import gc

__version__ = "3.0.0"

gc.set_threshold(20_000)  # By default, collecting takes a fifth of the start, and of making a long list.

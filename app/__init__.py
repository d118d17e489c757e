"""nbf-rating: the rating service for Norwegian backgammon.

Players and matches are the facts, and every rating is derived from them by one replay over one
order. docs/architecture.md maps the packages.
"""

import sys

from app._moved import Finder

__version__ = "1.1.0"

sys.meta_path.insert(0, Finder())

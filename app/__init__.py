"""nbf-rating: the rating service for Norwegian backgammon.

Players and matches are the facts, and every rating is derived from them by one replay over one
order. docs/architecture.md maps the packages.
"""

__version__ = "1.1.0"

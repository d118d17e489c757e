"""Hashing a password takes a fifth of a second on purpose. A process that is started as the real command still does."""

from argon2 import PasswordHasher

from app.services.accounts import signing_in

REAL_HASHER = signing_in._hasher


def use_a_quick_hash():
    """Make this process hash passwords as cheaply as argon2 allows."""
    signing_in._hasher = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1)

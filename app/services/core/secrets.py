"""Random secrets, and the digests that are stored in their place."""

from datetime import timedelta
from hashlib import sha256
from secrets import token_urlsafe

from sqlalchemy import Table

from app.services.core.archive import Writing


def new_secret() -> str:
    return token_urlsafe(32)


def digest(secret: str) -> str:
    """A fast hash is enough: 256 random bits cannot be guessed at any speed."""
    return sha256(secret.encode(errors="surrogatepass")).hexdigest()


def issue(tx: Writing, table: Table, user_id: int | None, lifetime: timedelta, **values: object) -> str:
    """Add a short-lived row, sweep out the expired ones, and return the secret that finds it."""
    secret = new_secret()
    tx.db.execute(table.delete().where(table.c.expires_at <= tx.now))
    row = {"digest": digest(secret), "user_id": user_id, "expires_at": tx.now + lifetime}
    tx.db.execute(table.insert(), row | values)
    return secret

"""Random secrets, the digests that are stored instead of them, and encrypting a secret for one token."""

import hmac
from datetime import timedelta
from hashlib import sha256, shake_256
from secrets import token_bytes, token_urlsafe

from sqlalchemy import Table

from app.services.core.archive import Writing


def new_secret() -> str:
    """Return 256 random bits, as text that is safe in a URL."""
    return token_urlsafe(32)


def digest(secret: str) -> str:
    """Return the SHA-256 of a text, in hex. A fast hash is enough: 256 random bits cannot be guessed at any speed."""
    return sha256(secret.encode(errors="surrogatepass")).hexdigest()


def seal(secret: str, token: str) -> str:
    """Encrypt a secret, so that only the holder of `token` can read it. The archive has only that token's digest."""
    salt = token_bytes(16)
    hidden = _mask(secret.encode(), token, salt)
    return ".".join(part.hex() for part in (salt, hidden, _signature(salt + hidden, token)))


def unseal(sealed: str, token: str) -> str | None:
    """Decrypt what `seal` returned, and return the secret. Return None if it was sealed with another token."""
    salt, hidden, signature = map(bytes.fromhex, sealed.split("."))
    if not hmac.compare_digest(signature, _signature(salt + hidden, token)):
        return None
    return _mask(hidden, token, salt).decode()


def _mask(content: bytes, token: str, salt: bytes) -> bytes:
    """Return the content XORed with a SHAKE-256 stream of the salt and the token. Doing it twice gives it back."""
    stream = shake_256(salt + token.encode()).digest(len(content))
    return bytes(byte ^ mask for byte, mask in zip(content, stream, strict=True))


def _signature(content: bytes, token: str) -> bytes:
    """Return the HMAC-SHA256 of the content, with the token as its key."""
    return hmac.digest(token.encode(), content, "sha256")


def issue_secret(tx: Writing, table: Table, user_id: int | None, lifetime: timedelta, **values: object) -> str:
    """Return a new secret, and store its digest in a row of `table` that expires. Expired rows are deleted first."""
    secret = new_secret()
    tx.db.execute(table.delete().where(table.c.expires_at <= tx.now))
    row = {"digest": digest(secret), "user_id": user_id, "expires_at": tx.now + lifetime}
    tx.db.execute(table.insert(), row | values)
    return secret

"""Encryption of what a store keeps about single rows, with the standard library alone.

A keyed hash of the content is stored in front of it. It selects the SHAKE-128 stream, so that
different contents never share one, and it shows whether what is read back is intact.
"""

import hashlib
import hmac

import numpy as np

_TAG_BYTES = 16


def encrypt(content: bytes, secret: str) -> bytes:
    """Return the content in a form that only ``secret`` opens."""
    tag = _tag(content, secret)
    return tag + _with_stream(content, secret, tag)


def decrypt(encrypted: bytes, secret: str) -> bytes | None:
    """Undo ``encrypt``; None if the bytes are damaged, or of another secret."""
    tag = encrypted[:_TAG_BYTES]
    content = _with_stream(encrypted[_TAG_BYTES:], secret, tag)
    return content if tag == _tag(content, secret) else None


def _tag(content: bytes, secret: str) -> bytes:
    return hmac.digest(secret.encode(), content, "sha256")[:_TAG_BYTES]


def _with_stream(content: bytes, secret: str, tag: bytes) -> bytes:
    stream = hashlib.shake_128(secret.encode() + tag).digest(len(content))
    return (np.frombuffer(content, np.uint8) ^ np.frombuffer(stream, np.uint8)).tobytes()

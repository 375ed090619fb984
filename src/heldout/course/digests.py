"""Telling whether content has changed."""

import hashlib

import msgspec


def digest(*values: object) -> str:
    """The same for equal plain values. Large bytes are not copied."""
    whole = hashlib.sha256()
    for value in values:
        data = value if isinstance(value, bytes) else msgspec.msgpack.encode(value)
        whole.update(len(data).to_bytes(8))
        whole.update(data)
    return whole.hexdigest()

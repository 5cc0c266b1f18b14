"""Short keys for texts of any length. A hook cannot afford to import `hashlib`."""

from zlib import adler32, crc32


def short_key(text: str) -> str:
    """Sixteen hex digits, which are safe in a file's name. Files under `.GCC/.local/` are found by them."""
    data = text.encode(errors="replace")
    return f"{crc32(data):08x}{adler32(data):08x}"


def derived_id(*parts: str | bytes) -> str:
    import hashlib  # which loads OpenSSL, and most hooks derive no id

    encoded = [part if isinstance(part, bytes) else part.encode("utf-8", "surrogatepass") for part in parts]
    return hashlib.blake2b(b"\0".join(encoded), digest_size=8).hexdigest()

"""Turns what a user saved or piped into text: UTF-8, unless a byte order mark says otherwise, as PowerShell's does."""

import io

import webencodings


def decode(data: bytes, errors: str = "replace") -> str:
    """The text, without its byte order mark. `errors` is as for `bytes.decode`."""
    return str(webencodings.decode(data, webencodings.UTF8, errors)[0])


def decode_stream(file: io.BufferedReader) -> io.TextIOWrapper:
    """The same for a file that is too long to hold in memory."""
    _, encoding = webencodings.decode(file.peek(3)[:3], webencodings.UTF8)
    return io.TextIOWrapper(file, "utf-8-sig" if encoding.name == "utf-8" else "utf-16", "replace")

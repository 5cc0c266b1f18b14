"""A transcript's lines have a limit, however the file comes."""

import json

import pytest
import zstandard

from contexa._transcripts import line_limit
from contexa._transcripts.source import first_rows, load
from contexa.errors import BadInput

LIMIT = 200_000


@pytest.fixture(autouse=True)
def low_limit(monkeypatch):
    monkeypatch.setattr(line_limit, "LONGEST_LINE", LIMIT)


def line(length):
    return json.dumps({"a": "x" * (length - 9)}).encode()


@pytest.mark.parametrize("pack", [bytes, zstandard.compress])
def test_lines_up_to_the_limit_are_read_whole_and_a_longer_one_is_refused(tmp_path, pack):
    path, lengths = tmp_path / "run.jsonl", [20, LIMIT, LIMIT, 70_000, 20, LIMIT]
    path.write_bytes(pack(b"\n".join(map(line, lengths))))
    assert [len(row["a"]) + 9 for row in load(path, []).rows()] == lengths
    path.write_bytes(pack(line(20) + b"\n" + line(LIMIT + 1)))
    for read in lambda: load(path, []), lambda: list(first_rows(path)):
        with pytest.raises(BadInput, match="has a line of more than"):
            read()

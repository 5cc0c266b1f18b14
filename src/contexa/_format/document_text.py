"""The roadmap and the YAML files. PyYAML is imported on use, since it costs a process a tenth of its time."""

import contextlib
import functools
import json
import re
from typing import Any

from contexa._format import roadmap_text
from contexa._format.damage import MergeConflict
from contexa._text.encoding import decode
from contexa.errors import BadInput, BrokenFile

Metadata = dict[str, Any]

METADATA_KEYS = ("created_at", "created_from", "merged_at", "merged_into", "name", "purpose", "status")
# The Zig port never quotes, so its files are often not YAML. Only it writes a bare time in whole seconds.
_ZIG_METADATA = (
    r"name: (?P<name>.*)\npurpose: (?P<purpose>(?s:.*))\ncreated_from: ?(?P<created_from>.*)\n"
    r"created_at: (?P<created_at>[\d-]{10}T[\d:]{8}Z)\nstatus: (?P<status>\w+)\n"
    r"merged_into: ?(?:null|(?P<merged_into>.+))?\nmerged_at: ?(?:null|(?P<merged_at>.+))?\s*"
)
_MOST_VALUES = 1_000_000
_PLAIN = r"(?a)(?!(?i:y|n|yes|no|on|off|true|false|null)$)[A-Za-z](?:[\w ./-]*\w)?"
_CONFLICT = r"(?m)^<{7}(?: .*)?\r?$"


def _decoded(data: bytes) -> str:
    text = decode(data)
    # The first line is always ours, so it tells an editor's line endings from those in a user's text.
    ending = re.search(r"\r\n?|\n", text)
    return text.replace(ending[0], "\n") if ending else text


def decode_document(data: bytes, path: str) -> str:
    """A document's text. Raises MergeConflict if git has left its markers there."""
    text = _decoded(data)
    if "<<<<<<<" not in text:
        return text
    updates = text.find(roadmap_text.UPDATE)
    for conflict in re.finditer(_CONFLICT, text):
        if 0 <= updates < conflict.start() and not text.startswith(
            (roadmap_text.UPDATE, "\n" + roadmap_text.UPDATE), conflict.end()
        ):
            continue  # other ports do not escape a conflict that an update quotes
        line = text.count("\n", 0, conflict.start()) + 1
        raise MergeConflict(path, line, "git left a merge conflict here")
    return re.sub(r"(?m)^\\(?=\\*<{7})", "", text)


def encode_document(text: str) -> bytes:
    return re.sub(r"(?m)^(?=\\*<{7})", r"\\", text).encode(errors="backslashreplace")


def dump_metadata(metadata: Metadata) -> str:
    """One line a key, because three ports read the file that way."""
    return "".join(f"{key}: {_scalar(metadata[key])}\n" for key in METADATA_KEYS)


def _scalar(value: object) -> str:
    if value is None:
        return "null"
    text = str(value)
    if re.fullmatch(_PLAIN, text):
        return text
    if re.fullmatch(r"[\dTZ:.+-]*", text):
        return f"'{text}'"
    return '"' + "".join(map(_quoted_character, text)) + '"'


def _quoted_character(character: str) -> str:
    if character.isprintable() and character not in ":#'\"\\":
        return character
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\U{code:08x}"


def load_metadata(text: str, path: str) -> Metadata:
    return dict(_parsed_metadata(text, path))


@functools.lru_cache(maxsize=64)
def _parsed_metadata(text: str, path: str) -> Metadata:
    if zig := re.fullmatch(_ZIG_METADATA, text):
        return zig.groupdict()
    import yaml

    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        raise _broken_yaml(error, text, path) from None
    # Nodes, not values: a purpose of `no` or a bare timestamp must stay the text that it is.
    found = {
        key.value: value.value
        for key, value in (root.value if isinstance(root, yaml.MappingNode) else ())
        if isinstance(key, yaml.ScalarNode) and isinstance(value, yaml.ScalarNode) and not value.tag.endswith(":null")
    }
    if "name" not in found:
        raise BrokenFile(path, 1, "the key `name` is missing")
    defaults = {"status": "active", "merged_into": None, "merged_at": None}
    return {key: found.get(key, defaults.get(key, "")) for key in METADATA_KEYS}


def dump_yaml(value: object) -> str:
    """A value as YAML that reads back exactly. Raises BadInput if YAML cannot hold it."""
    import yaml

    def text_node(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
        # PyYAML folds some line breaks in its other styles, and the text would not read back exactly.
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if text.isprintable() else '"')

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(str, text_node)
    try:
        text = yaml.dump(value, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=1 << 30)
        yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError):
        raise BadInput(
            "YAML cannot hold this value. Use text, numbers, booleans, and shallow lists and dicts."
        ) from None
    return text.removesuffix("\n...\n").removesuffix("\n") + "\n"


def load_yaml(text: str, path: str) -> Any:
    """The value in a YAML text. `path` names the file in an error."""
    import yaml

    try:
        value = yaml.safe_load(text)
        if "*" in text:
            _count_values(value, _MOST_VALUES + len(text))
    except Exception as error:  # for a wrong value, such as `!!bool maybe`, PyYAML lets any built-in error out
        raise _broken_yaml(error, text, path) from None
    return value


def _count_values(value: object, most: int) -> int:
    """Count a value's parts, and raise if there are too many. Through aliases, a short file can hold endlessly many."""
    count = 1
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            count += _count_values(item, most - count)
    if count > most:
        raise ValueError("its aliases stand for too many values")
    return count


def typed_yaml(text: str, what: str) -> Any:
    """YAML as a person types it. Only what JSON would write the same way is not text, so `3.10` and `no` stay."""
    import yaml

    def value(node: yaml.Node) -> Any:
        if isinstance(node, yaml.ScalarNode):
            with contextlib.suppress(ValueError, RecursionError):
                if not node.style and json.dumps(parsed := json.loads(node.value), allow_nan=False) == node.value:
                    return parsed
            return node.value
        if isinstance(node, yaml.SequenceNode):
            return [value(item) for item in node.value]
        return {str(key.value): value(item) for key, item in node.value}

    try:
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)):
            raise BadInput(f"{what} uses a YAML alias. Write the value out, or put plain text in quotes.")
        root = yaml.compose(text, yaml.BaseLoader)
        return value(root) if root else ""
    except BadInput:
        raise
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        broken = _broken_yaml(error, text, what)
        raise BadInput(f"{what}, line {broken.line}: {broken.problem}. Put plain text in quotes.") from None


def _broken_yaml(error: Exception, text: str, path: str) -> BrokenFile:
    if isinstance(error, RecursionError):
        return BrokenFile(path, 1, "this YAML is nested too deeply")
    mark = getattr(error, "problem_mark", None)
    line = mark.line if mark else text.count("\n", 0, getattr(error, "position", 0))
    problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
    return BrokenFile(path, line + 1, f"this is not valid YAML ({problem})")

"""Reads a shell command line, without running it: the programs that it starts, and the files that it names.

The hook after every command uses this, and cannot afford to load a grammar. Rules must not miss a command, so
`_rules/syntax.py` does load one, for the few calls that name a rule's words.
"""

import re

# Compiled on first use, since most hooks never need them.
_TOKEN = (
    r"(?P<space>(?:[ \t\r]|\\\n)+|#[^\n]*)"
    r"|(?P<redirect>\d?(?:<<<|<<-?|[<>]&|>>|>\||[<>])|&>>?)"
    r"|(?P<end>&&|\|\||\|&?|[;&()\n])"
    r"""|(?P<word>(?:\$\([^()]*+\)|[^\s;&|<>()'"\\$]++|\$|'[^']*+'?|"(?:[^"\\]++|\\.)*+"?|\\.)++) *+"""
)
# `"$(cat <<'EOF'`, and then the document, in which a quotation mark ends nothing.
_QUOTED_DOCUMENT = r"""(?ms)("\$\(cat <<-? ?['"\\]?(\w++)['"]?\r?\n)(?:(.*?)(?=^\t*\2\)?\r?$|^\t*\2\)")|.*)"""
_QUOTED = r"""'([^']*)'?|"((?:[^"\\]++|\\.)*+)"?|\\(.)"""
_BEFORE_A_PROGRAM = (
    *("sudo", "env", "time", "nice", "nohup", "command", "exec", "timeout"),
    *("if", "then", "else", "do", "{", "!"),
)
_SHELLS = ("sh", "bash", "zsh", "dash")
_READERS = ("cat", "head", "tail", "nl", "less", "more", "bat", "wc")


class Command:
    """One program with its arguments, unquoted."""

    def __init__(self) -> None:
        self.words: list[str] = []
        self.outputs: list[str] = []  # the files that it is redirected to
        self.input = ""  # its here-document
        self.is_piped_into = False

    @property
    def program(self) -> str:
        return self.words[0].replace("\\", "/").rpartition("/")[2].removesuffix(".exe") if self.words else ""

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if word and not word.startswith("-")]


def commands(line: str) -> list[Command]:
    """The commands in order. One that only starts another (`sudo`, `bash -c`) gives way to that one."""
    found = []
    for command in _split(line):
        command.words = _from_the_program_on(command.words)
        if command.program in _SHELLS and len(command.words) > 2 and re.fullmatch("-[a-z]*c", command.words[1]):
            found += commands(command.words[2])
            command.words = []
        if command.words or command.outputs:
            found.append(command)
    return found


def with_quotes_blanked(line: str) -> str:
    """A line of the same length without what stood in quotes, for callers that cut it into parts as they were typed."""
    return re.sub(r"'[^']*'|\"[^\"]*\"", lambda quote: "_" * len(quote[0]), line)


def _split(line: str) -> list[Command]:
    found, token_at = [Command()], re.compile(_TOKEN, re.DOTALL).search
    documents: list[tuple[Command, str]] = []  # here-documents that begin on the next line, with their last lines
    position, redirect = 0, ""
    if '"$(cat <<' in line:
        line = re.sub(_QUOTED_DOCUMENT, _escaped, line)
    while token := token_at(line, position):
        position, current = token.end(), found[-1]
        if token.lastgroup == "word":
            word = _unquoted(token["word"])
            if not redirect:
                current.words.append(word)
            elif redirect in ("<<", "<<-"):
                documents.append((current, word))
            elif ">" in redirect and redirect != ">&":
                current.outputs.append(word)
            redirect = ""
        elif token["redirect"]:
            redirect = token["redirect"].lstrip("0123456789")
        elif token["end"]:
            found.append(Command())
            found[-1].is_piped_into = token["end"] in ("|", "|&")
            if token["end"] == "\n":
                for owner, mark in documents:
                    owner.input, position = _here_document(line, position, mark)
                documents, redirect = [], ""
    return found


def _escaped(document: re.Match[str]) -> str:
    opening, _, text = document.groups()
    return opening + re.sub(r'["\\]', r"\\\g<0>", text) if text else document[0]


def _here_document(line: str, start: int, mark: str) -> tuple[str, int]:
    last = re.compile(rf"^\t*{re.escape(mark)}\r?$", re.MULTILINE).search(line, start)
    return (line[start : last.start()], last.end()) if last else (line[start:], len(line))


def _unquoted(word: str) -> str:
    if word[0] in "'\"" and word.find(word[0], 1) == len(word) - 1 and "\\" not in word:
        return word[1:-1]

    def inside(match: re.Match[str]) -> str:
        return re.sub(r'\\(["\\`])', r"\1", match[2]) if match[2] else match[1] or match[3] or ""

    return re.sub(_QUOTED, inside, word, flags=re.DOTALL) if "'" in word or '"' in word or "\\" in word else word


def _from_the_program_on(words: list[str]) -> list[str]:
    for index, word in enumerate(words):
        if word not in _BEFORE_A_PROGRAM and not re.match(r"\w+=|-|[\d.]+[smh]?$", word):
            return words[index:]
    return []


def files_written(command: Command) -> list[str]:
    """The files that it creates, changes or removes, as far as its words show."""
    return _literal(names_written(command) + command.outputs)


def names_written(command: Command) -> list[str]:
    """The arguments that name what the command writes. They may hold globs and variables."""
    program, operands = command.program, command.operands
    if program == "git" and operands[:1] in (["mv"], ["rm"]) and "--cached" not in command.words:
        program, operands = operands[0], operands[1:]
    named = []
    if program in ("tee", "touch", "rm"):
        named = operands
    elif program in ("mv", "cp") and len(operands) > 1:
        *sources, target = operands
        is_folder = len(sources) > 1 or target.endswith(("/", "."))
        named = [f"{target}/{source.rpartition('/')[2]}" for source in sources] if is_folder else [target]
        if program == "mv":
            named = sources + named
    elif program in ("sed", "perl") and _edits_in_place(command):
        named = _after_the_script(command)
    elif program.startswith("python") or program == "node":
        named = _written_by_script(command.input or "\n".join(operands[:1]))
    return named


def files_read(command: Command) -> list[str]:
    """The files that it prints."""
    if command.program == "sed":
        return _literal(_after_the_script(command))
    if command.program in _READERS:
        return _literal([word for word in command.operands if not word.lstrip("+").isdigit()])
    return []


def _edits_in_place(command: Command) -> bool:
    return any(re.match(r"-[0-9Ealnprsuwz]*i|--in-place", word) for word in command.words)


def _after_the_script(command: Command) -> list[str]:
    """The operands of sed or perl after its script, which follows `-e` or else is the first operand."""
    words = command.words
    scripts = {words[at + 1] for at, word in enumerate(words[:-1]) if re.fullmatch(r"-\w*[ef]|--expression", word)}
    return [word for word in command.operands if word not in scripts] if scripts else command.operands[1:]


def _written_by_script(script: str) -> list[str]:
    """The files that a script in Python or JavaScript writes, by a literal name or by a variable set to one."""
    name = r"""(?:(?:pathlib\.)?Path\()?["']([^"'\n]{1,300})["']\)?"""
    target = rf"(?:{name}|\b(\w{{1,60}}))"
    pattern = (
        rf"\b(\w{{1,60}}) ?= ?{name}(?=[ \t]*(?:[;\n]|$))"
        rf"""|\bopen\({target}, ?["'][wa]|\bwriteFileSync\({target},|{target}\.write_(?:text|bytes)\("""
    )
    variables: dict[str, str] = {}
    written = []
    for match in re.finditer(pattern, script):
        if match[1]:
            variables[match[1]] = match[2]
        else:
            written.append(match[3] or match[5] or match[7] or variables.get(match[4] or match[6] or match[8], ""))
    return written


def _literal(words: list[str]) -> list[str]:
    """The words that name plain files: no devices, and no names that only the shell could spell out."""
    return [word for word in words if word and not re.search(r"[$`*?{\n]|^/dev/|^[\d.=-]*$", word)]

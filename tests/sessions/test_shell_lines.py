"""What a command line is read as."""

import pytest

from contexa._text import shell

MESSAGE = 'Say "at <path>" and not "File: a; rm b.py"\n\nA 3" disk, in C:\\ \nEOFs too\n'


@pytest.mark.parametrize("mark", ["'EOF'", '"EOF"', "EOF", " 'EOF'", "-EOF"])
@pytest.mark.parametrize("end", ["EOF\n)", "EOF)"])
def test_quotation_marks_in_a_commits_message_start_no_command_and_name_no_file(mark, end):
    found = shell.commands(f'git commit -m "$(cat <<{mark}\n{MESSAGE}{end}" && echo "done" > log.txt')
    assert [(each.program, shell.files_written(each)) for each in found] == [("git", []), ("echo", ["log.txt"])]
    assert MESSAGE in found[0].words[3]


def test_a_document_that_never_ends_hides_no_later_command():
    assert shell.commands('echo "$(cat <<EOF\n)"; cat ".env"')[-1].words == ["cat", ".env"]

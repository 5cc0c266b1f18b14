"""The scrubber compiles its pattern for named values only for a text that may need it."""

import random
import re

from contexa._secrets import labels

WORDS = (
    *labels.CLUES,
    *("password", "passwd", "passphrase", "passcode", "pwd", "requirepass", "storepass", "keypass", "credentials"),
    *("api", "apikey", "accesskey", "db", "admin", "prod", "value", "github", "pat", "passed", "keys", "2", "é", "İ"),
)
SIGNS = "=", ": ", '": "', " ", " is ", " | ", ">", "**: ", " := ", '", "value": "'
VALUES = "Zq8vTr41xWp0Lm3Ka9Yd", "hunter2!", "correcthorsebattery", "0f3a9c1d5e7b2468ace013579bdf0246"


def test_no_text_with_a_named_secret_is_passed_over():
    dice, with_secret, passed_over = random.Random(28), 0, 0
    for _ in range(10_000):
        words = (dice.choice([str.lower, str.upper, str.title])(dice.choice(WORDS)) for _ in range(dice.randint(1, 3)))
        name = dice.choice(["", "--", '"', "export "]) + dice.choice(["", "_", "-", ".", " "]).join(words)
        text = name + dice.choice(SIGNS) + dice.choice(VALUES) + dice.choice(["", '"', "</x>"])
        lowered = text.encode("ascii", "replace").lower().decode()
        clues = (at for at in range(len(text)) if lowered.startswith(labels.CLUES, at))
        matches = (re.compile(labels.NAMED_VALUE).match(text, at) for at in clues)
        has_secret = any(match and labels.is_secret(match) for match in matches)
        is_read = labels.may_name_a_secret(text, lowered)
        assert is_read or not has_secret, text
        with_secret, passed_over = with_secret + has_secret, passed_over + (not is_read)
    assert with_secret > 1000 and passed_over > 1000

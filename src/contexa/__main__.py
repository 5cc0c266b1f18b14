"""The start of the `contexa` command, and of `python -m contexa`."""

import gc
import sys


def main() -> None:
    # A command is mostly imports, whose objects all stay. Searching them for garbage is wasted time.
    gc.set_threshold(100_000)
    try:
        if sys.argv[1:] == ["context"] and not sys.stdout.isatty():  # a terminal gets colours
            from contexa import _plain_context

            if _plain_context.is_answered():
                return
        from contexa import _cli

        _cli.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

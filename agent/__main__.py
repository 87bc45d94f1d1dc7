"""The program's entry: Ctrl-C must be quiet while the command's modules load, too."""

import sys

INTERRUPTED_EXIT = 130


def main() -> None:
    try:
        from wifiloc.agent import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT)


if __name__ == "__main__":
    main()

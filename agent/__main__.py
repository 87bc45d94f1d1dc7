"""The program's entry: Ctrl-C must be quiet while the command's modules load, too."""

import gc
import sys

INTERRUPTED_EXIT = 130
OBJECTS_PER_COLLECTION = 10_000  # loading makes many objects and no garbage; the default of 700 slows the start


def main() -> None:
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    try:
        from wifiloc.agent import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED_EXIT)
    finally:
        gc.freeze()  # or Python searches every module for garbage on its way out


if __name__ == "__main__":
    main()

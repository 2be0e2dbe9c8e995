"""The `hardwon` command, and `python -m hardwon`."""

import gc
import sys


def main() -> None:
    # Starting makes many objects and little garbage, and each collection would walk them all.
    gc.set_threshold(50_000, 20, 20)
    # A hook runs before every tool call, and cannot wait for the command line to load.
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        from hardwon.integrations.coding_agents.hook import main as run
    else:
        from hardwon.cli import main as run
    try:
        run()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

"""The `hardwon` command, and `python -m hardwon`."""

import sys


def main() -> None:
    # A hook runs before every tool call, and cannot wait for the command line to load.
    if sys.argv[1:] == ["hook"]:
        from hardwon.integrations.coding_agents.hook import main as run
    else:
        from hardwon.cli import main as run
    run()


if __name__ == "__main__":
    main()

"""`python evaluate.py AGENT [OPPONENT...]` is `crib evaluate`."""

import sys

from crib_agents.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "evaluate")
    main()

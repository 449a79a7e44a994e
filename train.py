"""`python train.py CONFIG` is `crib train CONFIG`."""

import sys

from crib_agents.cli import main

if __name__ == "__main__":
    sys.argv.insert(1, "train")
    main()

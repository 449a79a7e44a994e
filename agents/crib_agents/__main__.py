"""`python -m crib_agents` is `crib`."""

from crib_agents.cli import main

if __name__ == "__main__":
    main()

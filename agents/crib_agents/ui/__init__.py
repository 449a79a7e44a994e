"""A person's game: the terminal and web tables. Internal: the commands are the interface."""

from crib_env.statistics.baselines import BASELINES

YOU, OPPONENT = 0, 1  # the seats at either table
DEFAULT_AGENT = "champion"  # the opponent, and the adviser in hints and reviews

# All that a web page or a saved game may choose. Any other name could load a file or run a command.
BUILT_IN = (*BASELINES, "champion", "champion+search")

"""A person's game: the two tables, advice and review. Internal: the commands are the interface."""

YOU, OPPONENT = 0, 1  # the seats at either table

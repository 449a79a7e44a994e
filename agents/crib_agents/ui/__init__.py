"""A person's game: the terminal and web tables. Internal: the commands are the interface."""

YOU, OPPONENT = 0, 1  # the seats at either table

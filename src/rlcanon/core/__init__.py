"""Records, contracts, spaces, settings and errors: what every other folder shares."""

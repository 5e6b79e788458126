"""From the files and folders that a user names to one corpus, with its speakers and recordings."""

"""What is kept: the SQLite database, run folders and the journal of decisions."""

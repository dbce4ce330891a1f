"""What each kind of picture is, as plain data. Every painter draws from these."""

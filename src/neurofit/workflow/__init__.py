"""`study`, its options and its result, for Python and the command alike."""

"""The whole job, for Python and the command alike: `study`, its options and its result."""

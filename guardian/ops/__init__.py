"""Operating an install: the logic of `guardian doctor`, `sweep` and `redrive`."""

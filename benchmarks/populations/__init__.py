"""The verdict's error rates, on populations that share no people, wordings or training runs."""

"""How long `audit desk` takes for many requests."""

"""Answer queries on Ray actors."""

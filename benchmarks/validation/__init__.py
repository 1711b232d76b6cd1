"""Measure how often the verdict is wrong, on checkpoints whose history is known."""

"""Checkpoints whose truth is known, for measuring how often the verdict is wrong."""

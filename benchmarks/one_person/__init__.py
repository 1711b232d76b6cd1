"""Requests of one person with eight facts, from a table to a verdict."""

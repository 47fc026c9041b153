"""Reads the files that other tools write."""

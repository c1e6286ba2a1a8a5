"""Runs a job again and again, judges its results, and searches for rules: `compare` and `tune`."""

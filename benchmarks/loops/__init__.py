"""Whole loops as jobs write them, and the stacks that jobs wrap around a step."""

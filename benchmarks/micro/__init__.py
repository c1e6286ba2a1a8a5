"""Measurements of one kernel, call or mechanism at a time."""

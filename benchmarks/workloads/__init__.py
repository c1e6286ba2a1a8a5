"""Single steps of library models, on one batch that stays on the GPU."""

"""Runs a script at each level: trains, saves, and trains on both as it is and after a reload."""

import io
import json
import os
import sys

import torch
from apex import amp

device = torch.device(os.environ.get("JOB_DEVICE", "cpu"))


def run(script, steps):
    """`script(level)` returns a function that takes a step, and the objects to checkpoint."""
    results = {}
    for level in sys.argv[1:]:
        torch.manual_seed(0)
        step, parts = script(level)
        losses = [step() for _ in range(steps)]
        file = io.BytesIO()
        torch.save([each.state_dict() for each in (*parts, amp)], file)
        went_on = [step() for _ in range(3)]

        torch.manual_seed(0)
        step, parts = script(level)
        file.seek(0)
        for each, saved in zip((*parts, amp), torch.load(file), strict=True):
            each.load_state_dict(saved)
        resumed = [step() for _ in range(3)]
        results[level] = {"losses": losses, "went_on": went_on, "resumed": resumed}
    print(json.dumps(results))

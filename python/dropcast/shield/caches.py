"""The caches that trials share with the user's real runs, so that none downloads or compiles again.

Their parents are not listed, since jobs keep checkpoints in ~/.cache too.
"""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path


def folders(environment: Mapping[str, str]) -> list[Path]:
    def setting(variable: str, default: Path) -> Path:
        return Path(environment.get(variable) or default).expanduser()

    home = setting("HOME", Path(tempfile.gettempdir()))
    cache = setting("XDG_CACHE_HOME", home / ".cache")
    hugging_face = setting("HF_HOME", cache / "huggingface")
    found = [
        setting("HF_HUB_CACHE", hugging_face / "hub"),
        setting("HF_XET_CACHE", hugging_face / "xet"),
        setting("HF_DATASETS_CACHE", hugging_face / "datasets"),
        setting("TORCH_HOME", cache / "torch") / "hub",
        cache / "torch/kernels",
        cache / "torch_extensions",
        cache / "dropcast/kernels",
        home / ".triton/cache",
        home / ".nv/ComputeCache",
        *Path(tempfile.gettempdir()).glob("torchinductor_*"),
    ]
    # A variable may name the job's own folder as a cache.
    return [
        each.resolve()
        for each in found
        if os.path.isdir(each) and not Path.cwd().is_relative_to(each.resolve())  # noqa: PTH112
    ]

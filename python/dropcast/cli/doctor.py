"""`dropcast doctor`: the build, the machine, and whether a layer gets lowered."""

from dropcast import _api, _backends, _installation, _library


def _show(label: str, value: object) -> None:
    print(f"{label:<17}{value}", flush=True)


def _show_gpus() -> None:
    import torch

    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        gpu = torch.cuda.get_device_properties(index)
        facts = f"compute capability {gpu.major}.{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB"
        _show(f"GPU {index}", f"{gpu.name} ({facts})")
    if not torch.cuda.is_available():
        _show("GPU", "none")


def _try_a_layer() -> bool:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    layer = torch.nn.Linear(64, 64, device=device)
    with _api.autocast("auto", device):
        auto_dtype = _library.query("state")["dtype"]
    lacks_bf16 = auto_dtype == "fp32"
    if lacks_bf16:
        _show("auto dtype", "fp32, as no GPU has bf16; try --dtype fp16")
    tried = "fp16" if lacks_bf16 else auto_dtype
    with _api.autocast(tried, device):
        layer(torch.ones(8, 64, device=device))
    is_lowered = bool(_library.query("report")["lowered_calls"])
    _show("test layer", f"ran on {device} in {tried if is_lowered else 'fp32'}")
    return is_lowered


def _show_health() -> list[str]:
    """Returns the problems of kernels that should run and do not."""
    import torch

    health = _library.query("health")
    driver = f"a driver for {health['driver']}" if health["driver"] else "no driver"
    _show("CUDA", f"{torch.version.cuda or 'none'} in torch, and {driver}")
    _show("NVRTC", health["nvrtc"] or "none")
    for name, state in (
        ("fusion", "fails" if health["fusion_problems"] else "on"),
        ("replay", "on"),
    ):
        why_off = health[f"why_{name}_is_off"]
        _show(name, f"off, so jobs are slower: {why_off}" if why_off else state)
    remedy = "so each job compiles afresh; choose another with DROPCAST_KERNEL_CACHE"
    trouble = f": {health['cache_problem']}, {remedy}" if health["cache_problem"] else ""
    _show("kernel cache", f"{health['cache_folder'] or 'none'}{trouble}")
    return list(dict.fromkeys([*health["kernel_problems"], *health["fusion_problems"]]))


def _show_patches(is_asked: bool) -> list[str]:
    """Returns the names of the missing ones."""
    with _api.autocast("fp16", "cpu"):  # which needs patches of its own
        patches = _library.query("patches")
    missing = [name for name, patch in patches.items() if patch["state"] == "missing"]
    if is_asked or missing:
        _show("patches", f"{'':<35}without them")
        loss = ""
        for name, patch in patches.items():
            is_new, loss = patch["loss"] != loss, patch["loss"]
            _show("", f"{patch['state']:<9}{name:<26}{loss if is_new else ''}".rstrip())
    return missing


def _find_problems(shows_patches: bool) -> list[str]:
    torch = _backends.installed_torch()
    _show("torch", torch.version if torch else "none")
    if torch is None:
        return ["this Python has no torch. Install one of the versions above"]
    if mismatch := _backends.mismatch():
        return [mismatch]
    _show_gpus()
    is_lowered = _try_a_layer()
    problems = _show_health()
    if missing := ", ".join(_show_patches(shows_patches)):
        problems.append(f"this torch could not be patched at {missing}; use an official build")
    if not is_lowered:
        problems.append("the test layer was not lowered; check DROPCAST_RULES")
    return problems


def _verdict() -> str:
    import torch

    if torch.cuda.is_available():
        return "dropcast works here"
    return "dropcast works, but there is no GPU. It casts on the CPU only with --devices cpu"


def main(shows_patches: bool) -> int:
    _show("dropcast", f"{_installation.version()}, in {_installation.PREFIX}")
    _show("backends for", f"torch {', '.join(_backends.served_versions())}")
    try:
        problems = _find_problems(shows_patches)
    except RuntimeError as error:
        problems = [str(error)]
    for problem in problems:
        _show("problem", problem)
    _show("verdict", "dropcast does not work as it should" if problems else _verdict())
    return 1 if problems else 0

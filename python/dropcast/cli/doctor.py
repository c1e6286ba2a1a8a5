"""`dropcast doctor`: the build, the machine, the patches, and whether a layer gets lowered."""

from dropcast import _api, _build, _library


def _show(label: str, value: object) -> None:
    print(f"{label:<17}{value}", flush=True)


def _try_a_layer() -> bool:
    import torch

    for index in range(torch.cuda.device_count()):
        major, minor = torch.cuda.get_device_capability(index)
        _show("GPU", f"{torch.cuda.get_device_name(index)} (compute capability {major}.{minor})")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cpu":
        _show("GPU", "none found; CPU tensors are cast only with --devices cpu")

    layer = torch.nn.Linear(64, 64, device=device)
    with _api.autocast("auto", device):
        auto_dtype = _library.query("state")["dtype"]
    lacks_bf16 = auto_dtype == "fp32"
    _show("auto dtype", "fp32, as no GPU has bf16; try --dtype fp16" if lacks_bf16 else auto_dtype)
    tried = "fp16" if lacks_bf16 else auto_dtype
    with _api.autocast(tried, device):
        layer(torch.ones(8, 64, device=device))
    report = _api.report()
    is_lowered = bool(report["lowered_calls"])
    caster = "the CUDA kernel" if report["cast_kernel_launches"] else "ATen"
    dtype = tried if is_lowered else "fp32"
    _show("test layer", f"ran on {device} in {dtype}, with weights cast by {caster}")
    return is_lowered


def _show_health() -> list[str]:
    """Returns the problems of kernels that should run and do not."""
    health = _library.query("health")
    why_off, cache_problem = health["why_fusion_is_off"], health["cache_problem"]
    state = "fails" if health["fusion_problems"] else "on"
    _show("fusion", f"off, so jobs are slower: {why_off}" if why_off else state)
    remedy = "so each job compiles afresh; choose another with DROPCAST_KERNEL_CACHE"
    trouble = f": {cache_problem}, {remedy}" if cache_problem else ""
    _show("kernel cache", f"{health['cache_folder'] or 'none'}{trouble}")
    return list(dict.fromkeys([*health["kernel_problems"], *health["fusion_problems"]]))


def _show_patches() -> list[str]:
    """Returns the names of the missing ones."""
    with _api.autocast("fp16", "cpu"):  # which needs patches of its own
        patches = _library.query("patches")
    _show("patches", f"{'':<35}without them")
    loss = ""
    for name, patch in patches.items():
        is_new, loss = patch["loss"] != loss, patch["loss"]
        _show("", f"{patch['state']:<9}{name:<26}{loss if is_new else ''}".rstrip())
    return [name for name, patch in patches.items() if patch["state"] == "missing"]


def _find_problems() -> list[str]:
    is_lowered = _try_a_layer()
    problems = _show_health()
    if missing := ", ".join(_show_patches()):
        problems.append(f"this torch could not be patched at {missing}; use an official build")
    if not is_lowered:
        problems.append("the test layer was not lowered; check DROPCAST_RULES")
    return problems


def main() -> int:
    built, found = _build.info(), _build.installed_torch()
    _show("dropcast", built.version)
    _show("library", _build.library_path())
    _show("built for torch", built.torch)
    _show("found torch", found or "none")
    mismatch = _build.mismatch() if found else f"install torch {built.torch} in this environment"
    try:
        problems = [mismatch] if mismatch else _find_problems()
    except RuntimeError as error:
        problems = [str(error)]
    for problem in problems or ["none"]:
        _show("problem", problem)
    return 1 if problems else 0

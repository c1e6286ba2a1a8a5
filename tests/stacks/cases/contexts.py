"""Green contexts and memory pools."""

import torch

from cases.common import in_own_process, only_on


@in_own_process
@only_on("cuda")
def case_green_context(device):
    """A model runs in a green context, which has a null stream of its own."""
    from torch.cuda.green_contexts import GreenContext

    layer = torch.nn.Linear(1024, 1024, device=device)
    inputs = [torch.randn(1024, 1024, device=device) for _ in range(4)]

    def run(x, delay):
        torch.cuda._sleep(delay)
        return (layer(x.cumsum(0)).tanh() * 2 + 1).cumsum(1)

    with torch.no_grad():
        run(inputs[0], 0)  # every kernel is loaded, so no load can wait for the GPU
        torch.cuda.synchronize()
        green = GreenContext.create(num_sms=32, device_id=0)
        green.set_context()
        run(inputs[1], 0)
        torch.cuda.synchronize()
        results = {f"call {i}": run(inputs[i], 400_000_000) for i in (2, 3)}
        green.pop_context()
        torch.cuda.synchronize()
    case_green_context.kept = green
    return results


@in_own_process
@only_on("cuda")
def case_mem_pool(device):
    """A tensor lies in the pool that was in force when it was made, not when it is first read."""
    pool = case_mem_pool.kept = torch.cuda.MemPool()

    def place_of(t):  # 2 inside the pool, 1 outside
        inside = any(0 <= t.data_ptr() - s["address"] < s["total_size"] for s in pool.snapshot())
        return torch.tensor(1.0 + inside)

    x, w = (torch.randn(1024, 1024, device=device) for _ in range(2))
    with torch.cuda.use_mem_pool(pool):
        made_inside = x.clone()
    places = {"place of a tensor made inside": place_of(made_inside)}
    made_before = w * 2
    with torch.cuda.use_mem_pool(pool):
        made_before.cumsum(0)
    return places | {"place of a tensor made before": place_of(made_before)}

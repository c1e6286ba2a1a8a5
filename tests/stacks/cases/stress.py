"""Aliases, checkpoints, threads, hooks and memory, on CPU tensors."""

import ctypes
import gc
import threading

import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd.graph import save_on_cpu, saved_tensors_hooks
from torch.utils.checkpoint import checkpoint

from cases.common import MIB, only_on, within


class _HeapInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_size_t) for name in "a b c d mapped e f in_use g h".split()]


def _heap_mib():
    gc.collect()
    ask = ctypes.CDLL(None).mallinfo2
    ask.restype = _HeapInfo
    info = ask()
    return (info.mapped + info.in_use) / MIB


def _conv():
    return nn.Conv2d(8, 16, 3, padding=1)


def _images():
    return torch.randn(2, 8, 32, 32)


def _scores():
    x = torch.randn(2, 4, 16, 32)
    return nn.Linear(32, 32)(x) @ nn.Linear(32, 32)(x).mT / 8


def _checkpointed(block, hidden):
    return checkpoint(block, hidden, use_reentrant=False).square().mean()


def _norm_first():
    return nn.Sequential(nn.GroupNorm(4, 16), nn.SiLU(), nn.Conv2d(16, 16, 3))


@only_on("cpu")
@torch.no_grad()
def case_peaks_of_a_flip_averaged_heat_map(device):
    """Keypoints are the places where a heat map equals its max pool."""
    conv, x = _conv(), _images()
    heat = (conv(x) + conv(x.flip(3)).flip(3)) / 2
    return {"peaks": (F.max_pool2d(heat, 3, 1, 1) == heat).sum()}


@only_on("cpu")
def case_checkpoints_input_saved_on_the_cpu(device):
    """PyTorch's save_on_cpu around a checkpoint that begins with a norm."""
    stem, block = _conv(), _norm_first()
    with save_on_cpu(pin_memory=True):
        loss = _checkpointed(block, stem(_images()))
    loss.backward()
    return {"grad": stem.weight.grad}


@only_on("cpu")
def case_checkpointed_softmax_saved_on_the_cpu(device):
    """save_on_cpu around a checkpointed softmax of attention scores."""
    stem = nn.Linear(64, 64)
    with save_on_cpu(pin_memory=True):
        loss = _checkpointed(lambda h: (h.softmax(-1) * h).sin(), stem(torch.randn(2, 2, 16, 64)))
    loss.backward()
    return {"grad": stem.weight.grad}


@only_on("cpu")
@torch.inference_mode()
def case_banned_tokens_in_inference_mode(device):
    """Some logits are set to the dtype's minimum through a slice, and the entropy is taken."""
    logits = nn.Linear(64, 64)(torch.randn(8, 64))
    logits[:, :5] = torch.finfo(logits.dtype).min
    logs = logits.log_softmax(-1)
    return {"entropy": -(logs.exp() * logs).sum(-1)}


@only_on("cpu")
def case_mask_written_through_data(device):
    """`scores.data.masked_fill_` hides all of one sequence."""
    scores = _scores()
    scores.data.masked_fill_(
        torch.tensor([False, True]).view(2, 1, 1, 1), torch.finfo(scores.dtype).min
    )
    return {"weights": scores.softmax(-1)}


@only_on("cpu")
def case_threads_read_one_feature_map(device):
    """Threads only read one convolution's result, one of them through a view."""
    conv, x = nn.Conv2d(8, 8, 1).requires_grad_(False), torch.randn(1, 8, 64, 64)
    readers = [
        lambda t: t * 2,
        lambda t: t.flatten() * 1,
        lambda t: F.max_pool2d(t, 2),
        conv,
        lambda t: t.relu().sum((2, 3)),
    ]
    expected, shared, wrong, barrier = (
        [read(conv(x)).double() for read in readers],
        [None],
        [],
        threading.Barrier(5),
    )

    def work(index):
        for _ in range(100):
            if index == 0:
                shared[0] = conv(x)
            barrier.wait(20)
            if (
                not (readers[index](shared[0]).double() - expected[index]).norm()
                < 0.02 * expected[index].norm()
            ):
                wrong.append(index)
            barrier.wait(20)

    threads = [threading.Thread(target=work, args=(index,)) for index in range(5)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not wrong, f"{len(wrong)} of 500 reads were wrong"
    return {"done": torch.ones(1)}


@only_on("cpu")
def case_hooks_look_at_each_activation(device):
    """Hooks take each ReLU's largest value; the graph must not take more memory than in fp32."""
    model = nn.Sequential(*[part for _ in range(12) for part in (nn.Linear(64, 64), nn.ReLU())])
    x, largest = torch.randn(2048, 64), []
    for relu in model[1::2]:
        relu.register_forward_hook(
            lambda module, inputs, output: largest.append(output.detach().max())
        )
    model(x).sum().backward()
    before = _heap_mib()
    loss = model(x).sum()
    held = _heap_mib() - before
    assert held < 6.75, f"{held:.1f} MiB are held, and 6 in fp32"
    return {"loss": loss}


@only_on("cpu")
def case_statistics_of_many_small_batches(device):
    """Row means of byte images are collected; the images must be freed."""
    nn.Linear(64, 64)(torch.randn(4, 64))
    batch, before = torch.randint(0, 256, (200, 1000), dtype=torch.uint8), _heap_mib()
    means = [batch.float().mean(1) for _ in range(150)]
    held = _heap_mib() - before
    assert held < 20, f"{held:.0f} MiB are held"
    return {"means": torch.stack(means)}


@only_on("cpu")
def case_long_loop_in_a_closure(device):
    """A loop in `optimizer.step(closure)`, where Lightning runs a step, keeps small summaries."""
    head, x, held = nn.Linear(64, 64), torch.randn(768, 256), []
    head(torch.randn(4, 64))

    def closure():
        before = _heap_mib()
        features = [x.cumsum(0)[-8:].mean(1) for _ in range(160)]
        held.append(_heap_mib() - before)
        loss = head(torch.stack(features).view(-1, 64)).square().mean()
        loss.backward()
        return loss

    loss = torch.optim.SGD(head.parameters(), 0.1).step(closure)
    assert held[0] < 20, f"{held[0]:.0f} MiB are held"
    return {"loss": loss}


@only_on("cpu")
def case_saved_tensors_go_through_numpy(device):
    """Activations are offloaded as NumPy arrays."""
    model = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 64))
    with saved_tensors_hooks(lambda t: t.detach().cpu().numpy().copy(), torch.from_numpy):
        loss = model(torch.randn(8, 64)).square().mean()
    loss.backward()
    return {"grad": model[0].weight.grad}


@within(0.1)  # rounding flips some of the ReLU's signs
@only_on("cpu")
def case_offloaded_storage_is_freed(device):
    """Saved activations are copied away, and their storage is resized to nothing."""
    layers = [
        nn.Linear(64, 64),
        nn.LayerNorm(64),
        nn.Linear(64, 64),
        nn.ReLU(),
        nn.Linear(64, 64),
        nn.GELU(),
    ]
    model, boxes = nn.Sequential(*layers, nn.Linear(64, 64)), []

    def pack(tensor):
        box = [tensor.detach()]
        if (
            not tensor.is_leaf
            and tensor.numel() == 4096
            and (tensor._base is None or not tensor._base.is_leaf)
        ):
            boxes.append(box)
        return box

    with saved_tensors_hooks(pack, lambda box: box[-1]):
        loss = model(torch.randn(4, 16, 64)).sum()
    for box in boxes:
        box.append(box[0].clone())
    for box in boxes:
        box[0].untyped_storage().resize_(0)
    loss.backward()
    return {"grad": model[0].weight.grad}


@only_on("cpu")
@torch.no_grad()
def case_sparse_tensor_shares_its_values(device):
    """A sparse tensor's values are a layer's result, which is then updated in place."""
    values = nn.Linear(64, 64)(torch.randn(1, 64))[0]
    sparse = torch.sparse_coo_tensor(torch.arange(64)[None], values, (64,))
    values += torch.ones(64)
    return {"dense": sparse.to_dense()}

"""Programs in which the rounding of one or two layers would spoil the result."""

import math

import torch
import torch.nn.functional as F
from torch import nn

from cases.common import randn


def _mlp(device, n_in, n_hidden, n_out):
    return nn.Sequential(nn.Linear(n_in, n_hidden), nn.SiLU(), nn.Linear(n_hidden, n_out)).to(
        device
    )


@torch.no_grad()
def case_bond_lengths(device):
    """A network turns and refines a molecule 200 A long, whose bonds must stay 1.5 A."""
    torch.manual_seed(51)
    atoms, width = 400, 64
    bonds = 1.5 * F.normalize(torch.randn(atoms, 3) + torch.tensor([0.7, 0, 0]), dim=1)
    xyz = (bonds.cumsum(0) - bonds.cumsum(0).mean(0)).to(device)
    embed, head = (
        nn.Linear(3, width, bias=False).to(device),
        nn.Linear(width, 3, bias=False).to(device),
    )
    block = _mlp(device, width, 128, width)
    basis = torch.linalg.qr(torch.randn(width, 3)).Q.to(device)
    embed.weight.copy_(
        basis / 16
    )  # as after training, the head reads back what the embedding wrote
    head.weight.copy_(basis.T * 16)
    block[2].weight *= 0.02
    for _ in range(4):
        turn = torch.linalg.qr(torch.randn(3, 3)).Q.to(device)
        h = embed(xyz @ turn)
        h = h + block(F.layer_norm(h, (width,)))
        xyz = head(h)
    return {"lengths": xyz.float().diff(dim=0).norm(dim=1)}


@torch.no_grad()
def case_vocoder_pitch(device):
    """A vocoder predicts pitch in hertz, and sums it into the phase of eight harmonics."""
    torch.manual_seed(54)
    rate, hop, frames = 16000, 160, 200
    mel = F.interpolate(randn(device, 1, 80, frames // 10), frames, mode="linear")
    pitch = nn.Sequential(nn.Conv1d(80, 64, 3, padding=1), nn.ELU(), nn.Conv1d(64, 1, 1)).to(device)
    pitch[2].weight *= 100
    pitch[2].bias += 200
    shape = nn.Sequential(
        nn.Conv1d(8, 16, 7, padding=3), nn.LeakyReLU(0.1), nn.Conv1d(16, 1, 7, padding=3)
    ).to(device)
    f0 = pitch(mel).abs()
    cycles = (f0.float().repeat_interleave(hop, -1) / rate).cumsum(-1) % 1
    wave = (
        shape((2 * math.pi * cycles * torch.arange(1, 9, device=device)[:, None]).sin())
        .float()
        .flatten()
    )
    wave = wave - wave.mean()
    spectrum = torch.stft(
        wave, 1024, 256, window=torch.hann_window(1024, device=device), return_complex=True
    )
    return {"magnitudes": spectrum.abs()}


@torch.no_grad()
def case_offset_logits(device):
    """A language model's logits all lie near 570, as its head's rows share one large direction."""
    torch.manual_seed(55)
    width, words = 128, 1000
    embed, block = nn.Embedding(words, width).to(device), _mlp(device, width, 256, width)
    norm, head = nn.LayerNorm(width).to(device), nn.Linear(width, words, bias=False).to(device)
    norm.bias.copy_(torch.randn(width).sign())
    head.weight.copy_(0.25 * randn(device, words, width) + 570 / width * norm.bias)
    norm.weight *= 0.5
    x = embed(torch.randint(words, (4, 128)).to(device))
    h = norm(x + block(x))
    log_probs = head(h.float()).float().log_softmax(-1)
    exact = (h.double() @ head.weight.double().T).softmax(-1)  # text that this model predicts well
    return {
        "perplexity": (-(exact * log_probs).sum(-1).mean()).exp(),
        "probabilities": log_probs.exp(),
    }


@torch.no_grad()
def case_expert_choice(device):
    """A router sends each token to 8 of 64 experts by sigmoid scores that lie close."""
    torch.manual_seed(57)
    width, count, top = 64, 64, 8
    router = nn.Linear(width, count, bias=False).to(device)
    experts = [_mlp(device, width, 32, width) for _ in range(count)]
    router.weight *= 2
    balance, x = 0.02 * randn(device, count), F.rms_norm(randn(device, 1024, width), (width,))
    scores = router(x).float().sigmoid()
    chosen = (scores + balance).topk(top).indices
    shares = F.normalize(scores.gather(1, chosen), p=1, dim=1)
    out = torch.zeros_like(x)
    for number, expert in enumerate(experts):
        rows, slots = (chosen == number).nonzero(as_tuple=True)
        out.index_add_(0, rows, expert(x[rows]) * shares[rows, slots, None])
    return {"out": out}


@torch.no_grad()
def case_slow_state(device):
    """Recurrent states that forget over hundreds of tokens are carried from step to step."""
    torch.manual_seed(59)
    width, steps = 32, 1000
    project, cell = nn.Linear(width, 2 * width).to(device), nn.GRUCell(width, width).to(device)
    spans = torch.logspace(1, 3, width, device=device)  # each channel's memory, in tokens
    project.bias[width:] = -spans.log()
    cell.bias_hh[width : 2 * width] = spans.log()
    tokens = randn(device, steps, 4, width) + randn(device, 4, width)
    state, hidden = None, torch.zeros(4, width, device=device)
    for x in tokens:
        value, rate = project(x).chunk(2, -1)
        if state is None:
            state = torch.zeros(4, width, device=device, dtype=value.dtype)
        step = F.softplus(rate.float())
        state.copy_(state * (-step).exp() + step * value)
        hidden = cell(x, hidden)
    return {"state_space": state, "gru": hidden}


@torch.no_grad()
def case_head_far_from_zero(device):
    """A head's results lie near 1,013, and the job wants their change."""
    head = nn.Linear(32, 24).to(device)
    nn.init.constant_(head.bias, 1013)
    return {"change": head(randn(device, 64, 32)) - 1013}

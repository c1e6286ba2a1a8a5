"""Ten workloads of kinds that first_ten.py lacks, which no kernel was tuned on."""

import itertools
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from workloads.first_ten import Workload, adamw, causal_loss, classify, sgd, tokens, vision


def mlp(*widths: int, activation: type[nn.Module] = nn.ReLU) -> nn.Sequential:
    layers: list[nn.Module] = []
    for narrow, wide in itertools.pairwise(widths):
        layers += [nn.Linear(narrow, wide), activation()]
    return nn.Sequential(*layers[:-1])


def sinusoids(values: Tensor, width: int) -> Tensor:
    steps = torch.arange(width // 2, device=values.device)
    angles = values[:, None] * torch.exp(-math.log(10_000) * steps / (width // 2))
    return torch.cat([angles.sin(), angles.cos()], 1)


def qwen(layers: int) -> nn.Module:
    from transformers import Qwen3Config, Qwen3ForCausalLM

    return Qwen3ForCausalLM(
        Qwen3Config(
            hidden_size=1024,
            intermediate_size=3072,
            num_hidden_layers=layers,
            num_attention_heads=16,
            num_key_value_heads=8,
            tie_word_embeddings=True,
        )
    )


class DenoiserBlock(nn.Module):
    def __init__(self, narrow: int, wide: int):
        super().__init__()
        self.norm1, self.conv1 = nn.GroupNorm(32, narrow), nn.Conv2d(narrow, wide, 3, padding=1)
        self.norm2, self.conv2 = nn.GroupNorm(32, wide), nn.Conv2d(wide, wide, 3, padding=1)
        self.time = nn.Linear(512, wide)
        self.skip = nn.Conv2d(narrow, wide, 1) if narrow != wide else nn.Identity()

    def forward(self, x, time):
        h = self.conv1(F.silu(self.norm1(x))) + self.time(F.silu(time))[:, :, None, None]
        return self.skip(x) + self.conv2(F.silu(self.norm2(h)))


class Denoiser(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (128, 128, 256, 256, 512)):
        super().__init__()
        pairs = list(itertools.pairwise(widths))
        self.time = mlp(128, 512, 512, activation=nn.SiLU)
        self.first = nn.Conv2d(3, widths[0], 3, padding=1)
        self.down = nn.ModuleList(DenoiserBlock(a, b) for a, b in pairs)
        self.attend = nn.MultiheadAttention(widths[-1], 8, batch_first=True)
        self.up = nn.ModuleList(DenoiserBlock(2 * b, a) for a, b in reversed(pairs))
        self.last = nn.Conv2d(widths[0], 3, 3, padding=1)

    def forward(self, x, step):
        time, x, skips = self.time(sinusoids(step, 128)), self.first(x), []
        for block in self.down:
            skips.append(block(x, time))
            x = F.avg_pool2d(skips[-1], 2)
        rows = x.flatten(2).transpose(1, 2)
        x = x + self.attend(rows, rows, rows, need_weights=False)[0].transpose(1, 2).reshape(
            x.shape
        )
        for block in self.up:
            x = block(torch.cat([F.interpolate(x, scale_factor=2.0), skips.pop()], 1), time)
        return self.last(x)


class MessagePassing(nn.Module):
    def __init__(self, width: int = 256, layers: int = 4):
        super().__init__()
        self.message = nn.ModuleList(mlp(2 * width, width, width) for _ in range(layers))
        self.update = nn.ModuleList(mlp(2 * width, width, width) for _ in range(layers))
        self.norm = nn.ModuleList(nn.LayerNorm(width) for _ in range(layers))
        self.head = nn.Linear(width, 40)

    def forward(self, x, source, target):
        for message, update, norm in zip(self.message, self.update, self.norm, strict=True):
            sent = message(torch.cat([x[source], x[target]], 1))
            received = torch.zeros_like(x).index_add(0, target, sent.to(x.dtype))
            x = x + norm(update(torch.cat([x, received], 1)))
        return self.head(x)


class Recommender(nn.Module):
    def __init__(self, tables: int = 26, width: int = 128):
        super().__init__()
        self.tables = nn.ModuleList(nn.Embedding(20_000, width) for _ in range(tables))
        self.bottom = mlp(13, 512, 256, width)
        self.register_buffer("pairs", torch.triu_indices(tables + 1, tables + 1, 1))
        self.top = mlp(width + self.pairs.shape[1], 1024, 1024, 512, 256, 1)

    def forward(self, dense, ids):
        dense = self.bottom(dense)
        rows = torch.stack(
            [dense, *(table(i) for table, i in zip(self.tables, ids, strict=True))], 1
        )
        products = torch.bmm(rows, rows.transpose(1, 2))[:, self.pairs[0], self.pairs[1]]
        return self.top(torch.cat([dense, products], 1)).squeeze(1)


class RadianceField(nn.Module):
    def __init__(self):
        super().__init__()
        self.near, self.far = mlp(60, *[256] * 4), mlp(316, *[256] * 4, 4)

    def forward(self, origins, directions):
        depths = torch.linspace(2, 6, 128, device=origins.device)
        points = origins[:, None] + depths[:, None] * directions[:, None]
        angles = (points[..., None] * 2.0 ** torch.arange(10, device=origins.device)).flatten(2)
        coded = torch.cat([angles.sin(), angles.cos()], 2)
        raw = self.far(torch.cat([F.relu(self.near(coded)), coded], 2))
        alpha = 1 - torch.exp(-F.softplus(raw[..., 3]) * 4 / 128)
        passed = torch.exp(torch.cumsum(torch.log(1 - alpha + 1e-10), 1))
        return ((alpha * passed)[..., None] * raw[..., :3].sigmoid()).sum(1)


def convnext_train():
    inputs = (torch.randn(128, 3, 224, 224), tokens(1000, 128))
    return Workload(vision("convnext_tiny"), inputs, classify, adamw)


def efficientnet_train():
    inputs = (torch.randn(128, 3, 224, 224), tokens(1000, 128))
    return Workload(vision("efficientnet_b0"), inputs, classify, sgd)


def diffusion_train():
    inputs = (torch.randn(64, 3, 64, 64), tokens(1000, 64), torch.randn(64, 3, 64, 64))
    return Workload(Denoiser(), inputs, lambda m, x, t, noise: F.mse_loss(m(x, t), noise), adamw)


def t5_train():
    from transformers import T5Config, T5ForConditionalGeneration

    model = T5ForConditionalGeneration(
        T5Config(
            d_model=768,
            d_ff=2048,
            num_heads=12,
            feed_forward_proj="gated-gelu",
            decoder_start_token_id=0,
        )
    )
    inputs = (tokens(32128, 24, 512), tokens(32128, 24, 128))
    return Workload(model, inputs, lambda m, x, y: m(x, labels=y, use_cache=False).loss, adamw)


def mixtral_train():
    from transformers import MixtralConfig, MixtralForCausalLM

    model = MixtralForCausalLM(
        MixtralConfig(
            hidden_size=1024,
            intermediate_size=2816,
            num_hidden_layers=4,
            num_attention_heads=16,
            num_key_value_heads=4,
        )
    )
    return Workload(model, (tokens(32000, 8, 1024),), causal_loss, adamw)


def lora_train():
    from peft import LoraConfig, get_peft_model

    model = get_peft_model(qwen(8), LoraConfig(r=16, target_modules="all-linear"))
    return Workload(model, (tokens(151_936, 4, 1024),), causal_loss, adamw)


def qwen_generate():
    def sixteen_tokens(model, ids):
        output = model(ids)
        for _ in range(15):
            output = model(output.logits[:, -1:].argmax(-1), past_key_values=output.past_key_values)
        return output.logits

    return Workload(
        qwen(8).eval(), (tokens(151_936, 8, 64),), sixteen_tokens, None, loops_over_model=True
    )


def gnn_train():
    inputs = (torch.randn(50_000, 256), *tokens(50_000, 2, 500_000), tokens(40, 50_000))
    return Workload(
        MessagePassing(), inputs, lambda m, x, s, t, y: F.cross_entropy(m(x, s, t), y), adamw
    )


def recommender_train():
    inputs = (torch.randn(32_768, 13), tokens(20_000, 26, 32_768), torch.rand(32_768).round())
    return Workload(
        Recommender(),
        inputs,
        lambda m, x, ids, y: F.binary_cross_entropy_with_logits(m(x, ids), y),
        sgd,
    )


def nerf_train():
    inputs = (torch.randn(8192, 3), torch.randn(8192, 3), torch.rand(8192, 3))
    return Workload(RadianceField(), inputs, lambda m, o, d, rgb: F.mse_loss(m(o, d), rgb), adamw)


WORKLOADS = {
    f.__name__: f
    for f in (
        convnext_train,
        efficientnet_train,
        diffusion_train,
        t5_train,
        mixtral_train,
        lora_train,
        qwen_generate,
        gnn_train,
        recommender_train,
        nerf_train,
    )
}

"""The ten workloads that the kernels were tuned on: fp32 code with random weights and data.

A workload knows nothing about precision: whoever times it decides how it is cast. They need
torchvision and transformers, and download nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn


@dataclass
class Workload:
    model: nn.Module
    inputs: tuple[Tensor, ...]
    forward: Callable[..., Tensor]  # (model, *inputs) -> the loss, or the output for inference
    make_optimizer: Callable[..., torch.optim.Optimizer] | None  # None: inference, under no_grad
    loops_over_model: bool = False  # so a user would compile the model, and not the loop


def adamw(params, **options):
    return torch.optim.AdamW(params, lr=1e-4, **options)


def sgd(params, **options):
    return torch.optim.SGD(params, lr=1e-3, momentum=0.9, **options)


def tokens(vocab: int, *shape: int) -> Tensor:
    return torch.randint(vocab, shape)


def causal_loss(model, ids):
    return model(ids, labels=ids, use_cache=False).loss


def classify(model, images, labels):
    return F.cross_entropy(model(images), labels)


def llama(width: int, layers: int) -> nn.Module:
    from transformers import LlamaConfig, LlamaForCausalLM

    return LlamaForCausalLM(
        LlamaConfig(
            hidden_size=width,
            intermediate_size=width * 11 // 4,
            num_hidden_layers=layers,
            num_attention_heads=width // 64,
            num_key_value_heads=width // 256,
        )
    )


def bert() -> nn.Module:
    from transformers import BertConfig, BertForSequenceClassification

    return BertForSequenceClassification(BertConfig())


def vision(name: str) -> nn.Module:
    import torchvision

    return torchvision.models.get_model(name)


class LstmLanguageModel(nn.Module):
    def __init__(self, vocab: int = 10_000, width: int = 1536):
        super().__init__()
        self.embed = nn.Embedding(vocab, width)
        self.lstm = nn.LSTM(width, width, num_layers=2, dropout=0.3)
        self.decode = nn.Linear(width, vocab)

    def forward(self, ids):
        return self.decode(self.lstm(self.embed(ids))[0])


class AttentionDecoder(nn.Module):
    """Calls a cuDNN LSTM once per time step, with a cat and attention between the calls."""

    def __init__(self, width: int = 512):
        super().__init__()
        self.score = nn.Sequential(nn.Linear(3 * width, width), nn.Tanh(), nn.Linear(width, 1))
        self.lstm = nn.LSTM(width, width)
        self.head = nn.Linear(2 * width, 24)

    def forward(self, encoded):
        batch, steps, width = encoded.shape
        h = c = encoded.new_zeros(1, batch, width)
        for _ in range(steps):
            state = [s.transpose(0, 1).expand(-1, steps, -1) for s in (h, c)]
            weights = self.score(torch.cat([*state, encoded], 2)).squeeze(2).softmax(1)
            context = torch.bmm(weights.unsqueeze(1), encoded)[:, 0]
            _, (h, c) = self.lstm(context.unsqueeze(0), (h, c))
        return self.head(torch.cat([h[0], context], 1))


def gpt2_train():
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(vocab_size=50304))
    return Workload(model, (tokens(50304, 8, 1024),), causal_loss, adamw)


def llama_train():
    return Workload(llama(2048, 8), (tokens(32000, 4, 1024),), causal_loss, adamw)


def wide_llama_train():
    return Workload(llama(4096, 4), (tokens(32000, 4, 4096),), causal_loss, adamw)


def bert_train():
    inputs = (tokens(30522, 32, 128), tokens(2, 32))
    return Workload(bert(), inputs, lambda m, ids, y: m(ids, labels=y).loss, adamw)


def vit_train():
    inputs = (torch.randn(128, 3, 224, 224), tokens(1000, 128))
    return Workload(vision("vit_b_16"), inputs, classify, adamw)


def resnet_train():
    inputs = (torch.randn(256, 3, 224, 224), tokens(1000, 256))
    return Workload(vision("resnet50"), inputs, classify, sgd)


def deeplab_train():
    from torchvision.models.segmentation import deeplabv3_resnet50

    def loss(model, images, labels):
        return F.cross_entropy(model(images)["out"], labels)

    inputs = (torch.randn(16, 3, 520, 520), tokens(21, 16, 520, 520))
    return Workload(deeplabv3_resnet50(weights_backbone=None), inputs, loss, sgd)


def lstm_train():
    def loss(model, ids):
        return F.cross_entropy(model(ids[:-1]).flatten(0, 1), ids[1:].flatten())

    return Workload(LstmLanguageModel(), (tokens(10_000, 71, 128),), loss, sgd)


def decoder_train():
    inputs = (torch.randn(128, 32, 512), torch.randn(128, 24))
    return Workload(AttentionDecoder(), inputs, lambda m, x, y: F.mse_loss(m(x), y), adamw)


def bert_infer():
    return Workload(bert().eval(), (tokens(30522, 1, 128),), lambda m, ids: m(ids).logits, None)


def llama_infer():
    def logits(model, ids):
        return model(ids, use_cache=False).logits

    return Workload(llama(4096, 12).eval(), (tokens(32000, 1, 32),), logits, None)


def resnet_infer():
    inputs = (torch.randn(128, 3, 224, 224),)
    return Workload(vision("resnet50").eval(), inputs, lambda m, x: m(x), None)


WORKLOADS = {
    f.__name__: f
    for f in (
        gpt2_train,
        llama_train,
        bert_train,
        vit_train,
        resnet_train,
        lstm_train,
        decoder_train,
        bert_infer,
        llama_infer,
        resnet_infer,
    )
}

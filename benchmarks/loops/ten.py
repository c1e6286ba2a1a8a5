"""Ten whole loops, as jobs really write them, in fp32 and with random weights and data.

They have new data at each step, changing shapes, clipping, schedules and a loss that the host
reads. `LOOPS[name](edit)` returns `step(i)`. Nothing is downloaded.
"""

import copy
import itertools

import torch
import torch.nn.functional as F
from torch import nn
from workloads.first_ten import tokens, vision
from workloads.other_ten import mlp

from loops.parts import Edit, between, generating, padded, serving, training, update


def roberta_finetune(edit):
    from transformers import RobertaConfig, RobertaForSequenceClassification

    model = edit.model(lambda: RobertaForSequenceClassification(RobertaConfig()))
    batch = edit.loader(lambda: (*padded(50265, 16, 48, 256), tokens(2, 16)))
    return training(
        edit, model, lambda m, ids, mask, y: m(ids, attention_mask=mask, labels=y).loss, batch
    )


def cifar_resnet(edit):
    model = edit.model(lambda: vision("resnet34"))
    model.conv1, model.maxpool = (
        nn.Conv2d(3, 64, 3, padding=1, bias=False, device=edit.device),
        nn.Identity(),
    )
    optimizer = torch.optim.SGD(
        model.parameters(), 0.01, 0.9, weight_decay=5e-4, nesterov=True, fused=edit.fused
    )
    batch = edit.loader(lambda: (torch.randn(128, 3, 32, 32), tokens(100, 128)))
    return training(
        edit, model, lambda m, x, y: F.cross_entropy(m(x), y, label_smoothing=0.1), batch, optimizer
    )


def pythia_accumulate(edit):
    from transformers import GPTNeoXConfig, GPTNeoXForCausalLM

    model = edit.model(
        lambda: GPTNeoXForCausalLM(
            GPTNeoXConfig(
                hidden_size=1024,
                num_hidden_layers=8,
                num_attention_heads=16,
                intermediate_size=4096,
                use_cache=False,
            )
        )
    )
    model.gradient_checkpointing_enable()
    optimizer, forward = edit.adamw(model), edit.compile(model)
    batch = edit.loader(lambda: (tokens(50432, 4, 1024),))

    def step(i):
        (ids,) = batch(i)
        with edit.cast():
            loss = forward(ids, labels=ids).loss / 4
        loss.backward()
        if i % 4 == 3:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)
        return loss.item()

    return step


def dcgan(edit):
    def stack(convolution, widths, activation):
        return [
            layer
            for a, b in itertools.pairwise(widths)
            for layer in (convolution(a, b, 4, 2, 1, bias=False), nn.BatchNorm2d(b), activation())
        ]

    maker = edit.model(
        lambda: nn.Sequential(
            nn.ConvTranspose2d(100, 512, 4),
            *stack(nn.ConvTranspose2d, (512, 256, 128, 64), nn.ReLU),
            nn.ConvTranspose2d(64, 3, 4, 2, 1),
            nn.Tanh(),
        )
    )
    judge = edit.model(
        lambda: nn.Sequential(
            *stack(nn.Conv2d, (3, 64, 128, 256, 512), lambda: nn.LeakyReLU(0.2, True)),
            nn.Conv2d(512, 1, 4),
            nn.Flatten(0),
        )
    )
    for_maker, for_judge, make, score = (
        edit.adamw(maker),
        edit.adamw(judge),
        edit.compile(maker),
        edit.compile(judge),
    )
    batch = edit.loader(lambda: (torch.randn(128, 3, 64, 64).tanh(),))

    def step(i):
        (real,) = batch(i)
        with edit.cast():
            fake = make(torch.randn(128, 100, 1, 1, device=edit.device))
            judged = F.softplus(-score(real)).mean() + F.softplus(score(fake.detach())).mean()
        update(for_judge, judged)
        with edit.cast():
            fooled = F.softplus(-score(fake)).mean()
        update(for_maker, fooled)
        return judged.item() + fooled.item()

    return step


def td3_update(edit):
    actor = edit.model(lambda: nn.Sequential(mlp(17, 256, 256, 6), nn.Tanh()))
    critics = edit.model(lambda: nn.ModuleList(mlp(23, 256, 256, 1) for _ in range(2)))
    old_actor, old_critics = copy.deepcopy(actor), copy.deepcopy(critics)
    for_actor, for_critics = edit.adamw(actor), edit.adamw(critics)
    batch = edit.loader(
        lambda: (
            torch.randn(256, 17),
            torch.randn(256, 6).tanh(),
            torch.randn(256, 1),
            torch.randn(256, 17),
        )
    )

    @edit.compile
    def critic_loss(seen, acted, reward, then):
        with torch.no_grad():
            act = (old_actor(then) + (0.2 * torch.randn_like(acted)).clamp(-0.5, 0.5)).clamp(-1, 1)
            target = reward + 0.99 * torch.min(*(q(torch.cat([then, act], 1)) for q in old_critics))
        return sum(F.mse_loss(q(torch.cat([seen, acted], 1)), target) for q in critics)

    actor_loss = edit.compile(lambda seen: -critics[0](torch.cat([seen, actor(seen)], 1)).mean())

    def step(i):
        data = batch(i)
        with edit.cast():
            loss = critic_loss(*data)
        update(for_critics, loss)
        value = loss.item()
        if i % 2:
            with edit.cast():
                loss = actor_loss(data[0])
            update(for_actor, loss)
            for new, old in zip(
                [*actor.parameters(), *critics.parameters()],
                [*old_actor.parameters(), *old_critics.parameters()],
                strict=True,
            ):
                old.data.copy_(0.005 * new.data + 0.995 * old.data)
        return value

    return step


def gpt2_generate(edit):
    from transformers import GPT2Config, GPT2LMHeadModel

    model = edit.model(lambda: GPT2LMHeadModel(GPT2Config())).eval()
    return generating(edit, model, 50000, do_sample=True, top_k=50, pad_token_id=0)


class Isomorphism(nn.Module):
    def __init__(self, width: int = 300, layers: int = 5):
        super().__init__()
        self.atoms, self.bonds = (
            nn.Embedding(120, width),
            nn.ModuleList(nn.Embedding(6, width) for _ in range(layers)),
        )
        self.layers = nn.ModuleList(
            nn.Sequential(
                mlp(width, 2 * width, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1)
            )
            for _ in range(layers)
        )
        self.head = nn.Linear(width, 12)

    def forward(self, atoms, edges, bonds, graph):
        x = self.atoms(atoms)
        for bond, layer in zip(self.bonds, self.layers, strict=True):
            x = layer(x.index_add(0, edges[1], F.relu(x[edges[0]] + bond(bonds)).to(x.dtype)))
        return self.head(x.new_zeros(256, x.shape[1]).index_add(0, graph, x) / 26)


def molecule_loss(model, atoms, edges, bonds, graph, labels):
    return F.binary_cross_entropy_with_logits(model(atoms, edges, bonds, graph), labels)


def molecules(edit):
    def graphs():
        atoms, bonds = between(6000, 7200), between(13000, 15000)
        return (
            tokens(120, atoms),
            tokens(atoms, 2, bonds),
            tokens(6, bonds),
            tokens(256, atoms).sort()[0],
            torch.rand(256, 12).round(),
        )

    return training(edit, edit.model(Isomorphism), molecule_loss, edit.loader(graphs))


def molecules_never_twice(edit):
    """The same with new sizes at every step, as real graphs have."""
    whole = edit.loader(
        lambda: (
            tokens(120, 7200),
            tokens(6000, 2, 15000),
            tokens(6, 15000),
            tokens(256, 7200).sort()[0],
            torch.rand(256, 12).round(),
        )
    )

    def batch(i):
        (kinds, edges, types, graph, labels), atoms, bonds = (
            whole(i),
            between(6000, 7200),
            between(13000, 15000),
        )
        return kinds[:atoms], edges[:, :bonds], types[:bonds], graph[:atoms], labels

    return training(edit, edit.model(Isomorphism), molecule_loss, batch)


class Translator(nn.Module):
    def __init__(self, vocab: int = 32000, width: int = 512):
        super().__init__()
        self.embed, self.place = nn.Embedding(vocab, width), nn.Parameter(torch.randn(256, width))
        self.core, self.head = nn.Transformer(width, batch_first=True), nn.Linear(width, vocab)

    def forward(self, source, mask, target):
        x, y = (self.embed(ids) + self.place[: ids.shape[1]] for ids in (source, target))
        causal = torch.ones(y.shape[1], y.shape[1], dtype=torch.bool, device=y.device).triu(1)
        return self.head(
            self.core(
                x,
                y,
                tgt_mask=causal,
                tgt_is_causal=True,
                src_key_padding_mask=mask == 0,
                memory_key_padding_mask=mask == 0,
            )
        )


def translation(edit):
    def loss(model, source, mask, target):
        return F.cross_entropy(
            model(source, mask, target[:, :-1]).flatten(0, 1),
            target[:, 1:].flatten(),
            ignore_index=1,
            label_smoothing=0.1,
        )

    return training(
        edit,
        edit.model(Translator),
        loss,
        edit.loader(lambda: (*padded(32000, 96, 24, 80), padded(32000, 96, 24, 80)[0])),
    )


def detection(edit):
    from torchvision.models.detection import fcos_resnet50_fpn

    def scenes():
        corners = torch.rand(4, between(3, 12), 2) * 300
        return (
            torch.rand(4, 3, 512, 512),
            torch.cat([corners, corners + 20 + 180 * torch.rand_like(corners)], 2),
            tokens(91, *corners.shape[:2]),
        )

    def loss(model, images, boxes, labels):
        targets = [{"boxes": b, "labels": y} for b, y in zip(boxes, labels, strict=True)]
        return sum(model(list(images), targets).values())

    model = fcos_resnet50_fpn(weights_backbone=None, min_size=512).to(edit.device)
    model.backbone.forward, model.head.forward = (
        edit.compile(model.backbone.forward),
        edit.compile(model.head.forward),
    )
    # Only those two parts are compiled, since the loss has shapes that depend on the data.
    return training(
        Edit(edit.device, edit.cast, fused=edit.fused), model, loss, edit.loader(scenes)
    )


def embedding_server(edit):
    from transformers import MPNetConfig, MPNetModel

    def embed(model, ids, mask):
        states = model(ids, attention_mask=mask).last_hidden_state
        return F.normalize((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))

    return serving(
        edit,
        edit.model(lambda: MPNetModel(MPNetConfig())),
        embed,
        edit.loader(lambda: padded(30527, 32, 16, 128)),
    )


LOOPS = {
    f.__name__: f
    for f in (
        roberta_finetune,
        cifar_resnet,
        pythia_accumulate,
        dcgan,
        td3_update,
        gpt2_generate,
        molecules,
        translation,
        detection,
        embedding_server,
    )
}
# It shows what shapes that never repeat cost, and is in no mean.
EXTRA = {"molecules_never_twice": molecules_never_twice}

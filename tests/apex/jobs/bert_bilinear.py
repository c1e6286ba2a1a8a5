"""BERT with a Bilinear head, under DataParallel."""

import torch
from apex import amp
from common import device, run
from torch import nn
from transformers import BertConfig, BertModel


class Relations(nn.Module):
    def __init__(self):
        super().__init__()
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
        no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
        self.bert = BertModel(BertConfig(vocab_size=30, num_hidden_layers=2, **sizes, **no_dropout))
        self.bilinear = nn.Bilinear(32, 32, 3)

    def forward(self, tokens, mask, labels):
        hidden = self.bert(tokens, attention_mask=mask).last_hidden_state
        mean = (hidden * mask[..., None].float()).mean(1)
        return nn.CrossEntropyLoss()(self.bilinear(hidden[:, 1], mean), labels)[None]


def script(level):
    tokens = torch.randint(30, (16, 8)).to(device)
    mask = (torch.arange(8) < torch.randint(4, 9, (16, 1))).long().to(device)
    model = Relations().to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    model, optimizer = amp.initialize(model, optimizer, opt_level=level)
    # Naming one GPU twice gives real replicas and worker threads.
    model = nn.DataParallel(model, device_ids=[0, 0])

    def step():
        loss = model(tokens, mask, tokens[:, 1] % 3).mean()
        with amp.scale_loss(loss, optimizer) as scaled_loss:
            scaled_loss.backward()
        nn.utils.clip_grad_norm_(amp.master_params(optimizer), 1.0)
        optimizer.step()
        model.zero_grad()
        return loss.item()

    return step, [model, optimizer]


run(script, steps=16)

"""A GRU encoder that is fed fp32 embeddings from a table outside the model."""

import torch
from apex import amp
from common import device, run
from torch import nn


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.randn(20, 16, device=device)  # pretrained, and no parameter
        self.gru = nn.GRU(16, 32, num_layers=2, bidirectional=True)
        self.head = nn.Linear(64, 2)

    def forward(self, tokens, lengths):
        packed = nn.utils.rnn.pack_padded_sequence(self.table[tokens], lengths)
        _, hidden = self.gru(packed, torch.zeros(4, len(lengths), 32, device=device))
        return self.head(torch.cat([hidden[-2], hidden[-1]], 1))


def script(level):
    tokens = torch.randint(20, (6, 32)).to(device)
    labels, lengths = (tokens[0] < 10).long(), [6] * 16 + [4] * 16
    model = Encoder().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    model, optimizer = amp.initialize(model, optimizer, opt_level=level)

    def step():
        loss = nn.functional.cross_entropy(model(tokens, lengths), labels)
        optimizer.zero_grad()
        with amp.scale_loss(loss, optimizer) as scaled_loss:
            scaled_loss.backward()
        nn.utils.clip_grad_norm_(amp.master_params(optimizer), 5.0)
        optimizer.step()
        return loss.item()

    return step, [model, optimizer]


run(script, steps=12)

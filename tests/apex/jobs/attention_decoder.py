"""An encoder and an attention decoder, each with its own optimizer."""

import torch
import torch.nn.functional as F
from apex import amp
from common import device, run
from torch import nn


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(12, 32)
        self.attend = nn.Linear(64, 1)
        self.lstm = nn.LSTM(64, 32)
        self.out = nn.Linear(32, 12)

    def forward(self, token, state, encoded):
        energy = self.attend(torch.cat([state[0].expand_as(encoded), encoded], 2))
        context = torch.bmm(energy.softmax(0).permute(1, 2, 0), encoded.transpose(0, 1))
        output, state = self.lstm(torch.cat([self.embed(token), context[:, 0]], 1)[None], state)
        return F.log_softmax(self.out(output[0]), dim=1), state


def script(level):
    source = torch.randint(12, (4, 16)).to(device)
    encoder = nn.Sequential(nn.Embedding(12, 32), nn.LSTM(32, 32)).to(device)
    decoder = Decoder().to(device)
    optimizers = [torch.optim.Adam(each.parameters(), lr=2e-2) for each in (encoder, decoder)]
    [encoder, decoder], optimizers = amp.initialize([encoder, decoder], optimizers, opt_level=level)

    def step():
        encoder.zero_grad()
        decoder.zero_grad()
        encoded, (hidden, _) = encoder(source)
        state, token, loss = (hidden, torch.zeros(1, 16, 32, device=device)), source[0] * 0, 0
        for target in source:
            scores, state = decoder(token, state, encoded)
            loss, token = loss + F.nll_loss(scores, target), target
        with amp.scale_loss(loss, optimizers) as scaled_loss:
            scaled_loss.backward()
        for optimizer in optimizers:
            optimizer.step()
        return loss.item()

    return step, [encoder, decoder, *optimizers]


run(script, steps=20)

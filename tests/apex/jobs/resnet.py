"""ResNet-18, with a float64 metric beside its loss."""

import torch
import torchvision
from apex import amp
from apex.fp16_utils import to_python_float
from apex.optimizers import FusedSGD
from common import device, run


def script(level):
    images, labels = torch.randn(8, 3, 32, 32).to(device), torch.arange(8, device=device) % 4
    costs = torch.rand(4, 1, dtype=torch.float64).to(device)
    model = torchvision.models.resnet18(num_classes=4).to(device)
    optimizer = FusedSGD(model.parameters(), lr=1e-3, momentum=0.9, weight_decay=1e-4)
    model, optimizer = amp.initialize(model, optimizer, opt_level=level, loss_scale=None)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 100)

    def step():
        output = model(images)
        loss = torch.nn.functional.cross_entropy(output, labels)
        expected_cost = (output.softmax(1) @ costs).mean()
        assert expected_cost.dtype == torch.float64
        optimizer.zero_grad()
        with amp.scale_loss(loss, optimizer) as scaled_loss:
            scaled_loss.backward()
        optimizer.step()
        scheduler.step()
        return to_python_float(loss.data)

    return step, [model, optimizer, scheduler]


run(script, steps=10)

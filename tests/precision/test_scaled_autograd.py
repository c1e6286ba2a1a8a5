"""fp16's scaling stays unseen by each feature of autograd."""

import threading

import pytest
import torch
import torch.nn.functional as F
from fp16_support import agrees, batch, loss_of, sizes
from support import (
    FP16,
    TINY,
    enabled,
    gradients,
    mlp,
)
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

pytestmark = pytest.mark.usefixtures("unguarded")


@sizes
def test_autograd_grad_of_leaves_and_of_activations(device, size):
    def program():
        model, x = mlp(device), batch(device).requires_grad_()
        hidden = model[0](x)
        loss = loss_of(model[1:](hidden), size)
        *found, unused = torch.autograd.grad(
            loss,
            [x, hidden, model[2].weight, loss, batch(device).requires_grad_()],
            allow_unused=True,
        )
        assert unused is None and model[2].weight.grad is None
        return found

    agrees(program, device)


@sizes
def test_chosen_inputs_several_roots_and_a_kept_graph(device, size):
    def program():
        model = mlp(device)
        output = model(batch(device))
        seed = torch.randn(output.shape, device=device) * size
        torch.autograd.backward([loss_of(output, size), output], [None, seed], retain_graph=True)
        loss_of(output, size).backward(inputs=[model[0].weight])
        return [gradients(model)]

    agrees(program, device)


def test_a_pass_frees_its_graph(device):
    with enabled(device, FP16):
        loss = loss_of(mlp(device)(batch(device)), 1)
        names = [node.name() for node, _ in loss.grad_fn.next_functions if node]
        loss.backward()
        assert [node.name() for node, _ in loss.grad_fn.next_functions if node] == names
        with pytest.raises(RuntimeError, match="second time"):
            loss.backward()


@sizes
def test_hooks_run_once_and_see_true_gradients(device, size):
    def program():
        model, seen = mlp(device), []
        model[2].register_full_backward_hook(lambda _m, _i, outputs: seen.append(outputs[0]))
        model[0].bias.register_hook(seen.append)
        model[0].weight.register_post_accumulate_grad_hook(lambda p: seen.append(p.grad.clone()))
        hidden = model[0](batch(device))
        hidden.register_hook(lambda gradient: gradient.clamp(-1e-3 * size, 1e-3 * size))
        hidden.retain_grad()
        active = hidden.tanh()
        active.grad_fn.register_prehook(lambda outputs: seen.append(outputs[0]))
        active.grad_fn.register_hook(lambda inputs, _outputs: seen.append(inputs[0]))
        loss_of(model[2](active), size).backward()
        assert len(seen) == 5
        return [*sorted(seen, key=lambda each: each.numel()), hidden.grad]

    agrees(program, device)


class Normalised(torch.autograd.Function):
    """Its backward is not linear, so it would notice a scale."""

    @staticmethod
    @torch.amp.custom_fwd(device_type="cpu")
    def forward(ctx, x, weight, size):
        ctx.save_for_backward(x, weight)
        ctx.size = size
        return F.linear(x, weight)

    @staticmethod
    @torch.amp.custom_bwd(device_type="cpu")
    def backward(ctx, gradient):
        x, weight = ctx.saved_tensors
        gradient = gradient / gradient.norm() * ctx.size
        return gradient @ weight, gradient.T @ x, None


@sizes
def test_a_function_gets_true_gradients(device, size):
    def program():
        model, middle = mlp(device), nn.Linear(64, 64, bias=False).to(device)
        hidden = Normalised.apply(model[:2](batch(device)), middle.weight, size)
        loss_of(model[2](hidden), size).backward()
        return gradients(model[0]), gradients(middle), gradients(model[2])

    agrees(program, device)


@sizes
@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpoints(device, size, reentrant):
    def program():
        model, block, runs = mlp(device), nn.Linear(64, 64).to(device), []
        block.register_forward_pre_hook(lambda *_: runs.append(1))
        hidden = checkpoint(block, model[:2](batch(device)), use_reentrant=reentrant)
        loss_of(model[2](hidden), size).backward()
        assert len(runs) == 2
        return gradients(model[0]), gradients(block)

    agrees(program, device)


@sizes
def test_a_write_to_a_view(device, size):
    def program():
        model, shift = mlp(device), torch.ones(8, device=device, requires_grad=True)
        hidden = model[0](batch(device))
        hidden[:, :8].mul_(shift)
        loss_of(model[1:](hidden), size).backward()
        return shift.grad, gradients(model)

    agrees(program, device)


@sizes
def test_a_gradient_penalty(device, size):
    def program():
        model, x = mlp(device), batch(device).requires_grad_()
        (slope,) = torch.autograd.grad(model(x).sum(), x, create_graph=True)
        ((slope.norm(dim=1) - 1).square().mean() * size).backward()
        return slope, model[0].weight.grad, model[2].weight.grad

    agrees(program, device)


@sizes
def test_gradients_that_keep_their_graph(device, size):
    def program():
        model = mlp(device)
        loss = loss_of(model(batch(device)), size)
        return torch.autograd.grad(loss, list(model.parameters()), create_graph=True)

    agrees(program, device)


def test_a_flop_counter_sees_one_pass(device):
    def program():
        model = mlp(device)
        with FlopCounterMode(display=False) as counter:
            loss_of(model(batch(device)), 100).backward()
        return gradients(model), torch.tensor(counter.get_total_flops())

    agrees(program, device)


def test_a_failing_hook_leaves_the_graph_as_it_was(device):
    def program():
        model = mlp(device)
        output = model(batch(device))
        with output.register_hook(lambda _: 1 / 0), pytest.raises(ZeroDivisionError):
            loss_of(output, TINY).backward()
        loss_of(output, TINY).backward()
        return [gradients(model)]

    agrees(program, device)


def test_a_trained_parameter_can_be_swapped(device):
    model, ones = mlp(device), torch.ones(64, 16, device=device)
    with enabled(device, FP16):
        model(batch(device)).sum().backward()
        torch.utils.swap_tensors(model[0].weight, nn.Parameter(ones.clone()))
    assert torch.equal(model[0].weight, ones)


def test_saliency_after_training(device):
    def program():
        model = mlp(device)
        optimizer = torch.optim.SGD(model.parameters(), 0.01)
        for _ in range(3):
            optimizer.zero_grad()
            loss_of(model(batch(device)), 1e-3).backward()
            optimizer.step()
        x = batch(device).requires_grad_()
        model(x).sum().backward()
        return [x.grad]

    agrees(program, device)


def test_threads_that_share_a_model_and_a_graph(device):
    def program():
        model = mlp(device)
        output = model(batch(device))
        losses = [loss_of(output, TINY * (i + 1)) for i in range(4)]
        threads = [
            threading.Thread(target=each.backward, kwargs={"retain_graph": True}) for each in losses
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return [gradients(model)]

    agrees(program, device)


@sizes
def test_a_function_whose_backward_is_differentiated(device, size):
    def program():
        weight, x = nn.Parameter(torch.randn(16, 16, device=device)), batch(device).requires_grad_()
        output = Normalised.apply(nn.Linear(16, 16).to(device)(x), weight, size)
        return torch.autograd.grad(loss_of(output, 1), x, create_graph=True)

    agrees(program, device)

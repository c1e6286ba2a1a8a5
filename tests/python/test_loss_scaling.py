"""fp16 jobs see true gradients, however small or large."""

import threading

import dropcast
import pytest
import torch
import torch.nn.functional as F
from support import FP16, FP32, TINY, assert_agrees, enabled, error, gradients, mlp
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

# The first underflows with no scale, and the last overflows at the first scale.
sizes = pytest.mark.parametrize("size", [TINY, 1.0, 100.0], ids=["tiny", "usual", "large"])


def agrees(program, device, tolerance=0.01):
    assert_agrees(program, device, FP16, tolerance)


def batch(device, rows=32):
    return torch.randn(rows, 16, device=device)


def loss_of(output, size):
    return output.square().mean() * size


@sizes
def test_the_first_pass_gives_true_gradients(device, size):
    def program():
        model = mlp(device)
        loss_of(model(batch(device)), size).backward()
        return [each.grad for each in model.parameters()]

    agrees(program, device)


@pytest.mark.parametrize("kind", ["lstm", "convolution", "attention", "sparse embedding"])
def test_other_layers_keep_tiny_gradients(device, kind):
    def program():
        x = torch.randn(4, 8, 16, device=device)
        if kind == "lstm":
            model = nn.LSTM(16, 16, 2).to(device)
            output = model(x)[0]
        elif kind == "convolution":
            model = nn.Sequential(nn.Conv2d(8, 8, 3), nn.Tanh(), nn.Conv2d(8, 8, 3)).to(device)
            output = model(torch.randn(8, 8, 24, 24, device=device))
        elif kind == "attention":
            model = nn.MultiheadAttention(16, 2).to(device)
            output = model(x, x, x)[0]
        else:
            model = nn.Sequential(nn.Embedding(9, 16, sparse=True), mlp("cpu")).to(device)
            output = model(torch.arange(6, device=device))
        (output.square().sum() * TINY).backward()
        return [torch.cat([each.grad.to_dense().flatten() for each in model.parameters()])]

    agrees(program, device)


@sizes
def test_training_with_accumulation_clipping_and_two_optimizers(device, size):
    def program():
        model, norms = mlp(device), []
        optimizers = [torch.optim.SGD(model[i].parameters(), 0.1 / size) for i in (0, 2)]
        for step in range(5):
            model.zero_grad(set_to_none=step % 2 == 0)
            for _ in range(3):
                loss_of(model(batch(device)), size).backward()
            norms.append(nn.utils.get_total_norm([each.grad for each in model.parameters()]))
            nn.utils.clip_grad_value_(model.parameters(), 0.05 * size)
            for optimizer in optimizers:
                optimizer.step()
        return torch.stack(norms), model[0].weight, model[2].weight

    agrees(program, device)


@sizes
def test_a_hand_written_update(device, size):
    def program():
        model = mlp(device)
        before = model[0].weight.detach().clone()
        for _ in range(4):
            loss_of(model(batch(device)), size).backward()
            for each in model.parameters():
                each.data -= 0.1 / size * each.grad
                each.grad = None
        return [model[0].weight - before]

    agrees(program, device)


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


def test_a_half_model_keeps_half_gradients(device):
    model, x = mlp(device), batch(device, 4096)
    want = torch.autograd.grad(loss_of(model(x), 0.01), model[0].weight)[0]
    with enabled(device, FP16):
        loss_of(model.half()(x), 0.01).backward()
    assert model[0].weight.grad.dtype == FP16
    assert error(model[0].weight.grad, want) < 0.01


@sizes
@pytest.mark.parametrize("checkpointed", [False, True])
def test_a_graph_from_a_scope_that_has_closed(device, size, checkpointed):
    model, x = mlp(device), batch(device)
    want = torch.autograd.grad(loss_of(model(x), size), model[0].weight)[0]
    with dropcast.autocast(FP16, device):
        output = checkpoint(model, x, use_reentrant=False) if checkpointed else model(x)
    loss_of(output.float(), size).backward()
    assert error(model[0].weight.grad, want) < 0.01


def test_anomaly_mode_does_not_trip_on_the_scale(device):
    def program():
        model = mlp(device)
        with torch.autograd.set_detect_anomaly(True):
            loss_of(model(batch(device)), 100).backward()
            assert torch.is_anomaly_enabled()
        return [gradients(model)]

    agrees(program, device)


def test_function_transforms_still_work(device):
    def program():
        model, x = mlp(device), batch(device, 4)
        by_sample = torch.func.vmap(torch.func.grad(lambda row: model(row).sum()))(x)
        return by_sample, torch.autograd.functional.jacobian(model, x, vectorize=True)

    agrees(program, device)


def test_compiled_code_gets_scaled_gradients(device):
    def program():
        torch.compiler.reset()
        model = mlp(device)
        loss_of(torch.compile(model, backend="aot_eager")(batch(device)), TINY).backward()
        return [gradients(model)]

    agrees(program, device)


@pytest.mark.parametrize("state", ["off again", "bf16"])
def test_only_fp16_is_scaled(device, state):
    dropcast.enable(FP16, device)
    dropcast.enable("off" if state == "off again" else state, device)
    model = mlp(device)
    with torch.autocast(device, FP16):
        loss_of(model(batch(device)), 2.0**-30).backward()
    assert model[0].weight.grad.dtype == FP32
    assert not model[0].weight.grad.any()

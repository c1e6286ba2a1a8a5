"""Calls an OpInfo operator with mixed dtypes, and compares it with an fp32 call on equal values."""

import itertools
import random

import torch
from support import BF16, FP16, FP32, FP64, enabled
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

# Unless it is plain fp32, a tensor has one of three other dtypes, or is backed by a layer's result.
LOWERED = "lowered"
KINDS = (BF16, FP16, FP64, LOWERED)
TOLERANCE = 4 * torch.finfo(BF16).eps

# Their values are random, unset, or change by a step with rounding. Shapes are still compared.
UNSTABLE = """
bernoulli cauchy exponential geometric log_normal multinomial normal uniform rand_like randn_like
randint_like dropout dropout2d dropout3d alpha_dropout rrelu feature_alpha_dropout
multi_head_attention_forward pca_lowrank svd_lowrank fractional_max_pool2d fractional_max_pool3d
empty_like new_empty new_empty_strided resize_ resize_as_ nextafter hash_tensor nan_to_num svd
linalg.svd linalg.eig linalg.eigh linalg.eigvals sort argsort topk kthvalue median nanmedian mode
div floor_divide histc
""".split()


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def as_kind(tensor, kind):
    if kind != LOWERED:
        return tensor.to(kind, copy=True)
    if tensor.layout != torch.strided:
        return tensor.clone()
    # PReLU with a slope of 1 is a layer that only rounds.
    return torch.prelu(tensor, torch.ones(1, device=tensor.device))


def seed_gradient(result):
    """Not all ones: a normalisation's true gradient would be zero, leaving only its rounding."""
    if result.layout != torch.strided:
        return torch.ones_like(result)
    steps = torch.arange(result.numel(), device=result.device) * 3 % 7
    return (1 - steps / 4).view(result.shape).to(result.dtype)


def mismatch(got, want, compare_values):
    """Says how `got` departs from `want`; empty if it does not."""
    if not isinstance(want, torch.Tensor):
        return ""
    got, want = (t.detach().to_dense().cpu() for t in (got, want))
    if got.shape != want.shape:
        return f"shape {got.shape}, expected {want.shape}"
    if not compare_values:
        return ""
    if not (want.is_floating_point() or want.is_complex()):
        return "" if torch.equal(got, want) else "integers differ"
    # Each goes through the other's dtype, so that both overflow alike.
    got, want = got.to(want.dtype).cdouble(), want.to(got.dtype).to(want.dtype).cdouble()
    finite = want.isfinite()
    if not torch.equal(got.isfinite(), finite):
        return "infinities or NaNs differ"
    scale = want[finite].norm().clamp(min=4 if want.numel() == 1 else 1)
    error = float((got - want)[finite].norm() / scale)
    return "" if error <= TOLERANCE else f"relative error {error:.2g}"


class Trial:
    """One sample input of one operator, in one form: "functional", "in-place" or "out"."""

    def __init__(self, op, sample, form):
        self.op, self.form = op, form
        self.leaves, self.spec = tree_flatten(((sample.input, *sample.args), sample.kwargs))
        self.floats = [i for i, leaf in enumerate(self.leaves) if is_float(leaf)]
        self.device = self.leaves[self.floats[0]].device.type
        name = op.name.removeprefix("nn.functional.")
        self.stable = name not in UNSTABLE and not sample.kwargs.get("dropout_p")
        self.names_dtype = any(isinstance(leaf, torch.dtype) for leaf in self.leaves)
        for i in self.floats:  # values that every dtype holds exactly
            rounded = self.leaves[i].detach().bfloat16().half().float()
            self.leaves[i] = rounded.requires_grad_(self.leaves[i].requires_grad)

    def call(self, kinds, out=None):
        """The results, the floating arguments after the call, and the gradients."""
        differentiate = self.form == "functional"
        roots = {i: self.leaves[i].detach() for i in self.floats}
        for i, root in roots.items():
            root.requires_grad_(differentiate and self.leaves[i].requires_grad)
        leaves = [x.clone() if isinstance(x, torch.Tensor) else x for x in self.leaves]
        for i, root in roots.items():
            leaves[i] = as_kind(root, kinds.get(i, FP32))
        arguments = [leaves[i] for i in self.floats]
        dtypes = [argument.dtype for argument in arguments]
        args, kwargs = tree_unflatten(leaves, self.spec)
        function = self.op.inplace_variant if self.form == "in-place" else self.op.op
        results = function(*args, **kwargs, **({} if out is None else {"out": out}))
        assert [argument.dtype for argument in arguments] == dtypes, "a dtype changed"
        results = tree_leaves(results if out is None else out)

        tracked = [r for r in results if is_float(r) and r.requires_grad]
        inputs = [root for root in roots.values() if root.requires_grad]
        gradients = []
        if tracked and inputs:
            # _foreach_div's samples overflow fp16 midway, which a zero in the seed turns into NaN.
            seed = torch.ones_like if self.op.name.startswith("_foreach") else seed_gradient
            seeds = [seed(result) for result in tracked]
            found = torch.autograd.grad(tracked, inputs, seeds, allow_unused=True)
            # In the argument's dtype, which they have passed through, and may have overflowed.
            wanted = [
                d for d, root in zip(dtypes, roots.values(), strict=True) if root.requires_grad
            ]
            gradients = [g if g is None else g.to(d) for g, d in zip(found, wanted, strict=True)]
        return results, arguments, gradients

    def reference(self):
        """None if PyTorch cannot run this form in fp32."""
        try:
            want = self.call({})
            if self.form == "out":
                (result,) = want[0]
                want = self.call({}, torch.empty_like(result)) if result.dtype == FP32 else None
        except Exception:
            return None
        return want

    def faults(self, want, kinds, out_dtype):
        out = torch.empty_like(want[0][0], dtype=out_dtype) if self.form == "out" else None
        with enabled(self.device):
            got = self.call(kinds, out)
        for part, gots, wants in zip(("result", "argument", "gradient"), got, want, strict=True):
            for g, w in zip(gots, wants, strict=True):
                if text := mismatch(g, w, self.stable):
                    yield f"{part}: {text}"
        if out is not None and out.dtype != out_dtype:
            yield "out changed its dtype"
        if self.form == "functional" and not self.names_dtype:
            yield from self.dtype_faults(got[0], want[0], set(kinds.values()))

    @staticmethod
    def dtype_faults(results, references, kinds):
        for got, want in zip(results, references, strict=True):
            if not is_float(want) or want.dtype != FP32:
                continue
            if got.dtype == FP64 and FP64 not in kinds:
                yield "a double appeared"
            if got.dtype in (BF16, FP16) and got.dtype not in kinds:
                yield f"{got.dtype} appeared"


def samples_of(op, device, choose, count):
    """Those with the most floating tensors, of a useful size."""
    inputs = op.sample_inputs(device, FP32, requires_grad=op.supports_autograd)
    usable = []
    for sample in itertools.islice(inputs, 30):
        floats = list(filter(is_float, tree_leaves((sample.input, sample.args, sample.kwargs))))
        if floats and all(0 < tensor.numel() < 20_000 for tensor in floats):
            usable.append((-len(floats), choose.random(), sample))
    return [sample for *_, sample in sorted(usable, key=lambda each: each[:2])[:count]]


def sweep(op, device, seed=0, samples=2):
    """Yields a line for each fault."""
    choose = random.Random(f"{seed} {op.full_name}")
    torch.manual_seed(seed)
    for sample in samples_of(op, device, choose, samples):
        forms = ["functional"] + ["out"] * (op.supports_out and "dtype" not in sample.kwargs)
        forms += ["in-place"] * bool(op.inplace_variant and not sample.broadcasts_input)
        for trial in (Trial(op, sample, form) for form in forms):
            if (want := trial.reference()) is None:
                continue
            mixes = [
                dict.fromkeys(trial.floats, LOWERED),
                dict(zip(trial.floats, itertools.cycle([FP16, BF16]))),
                {i: choose.choice([FP32, *KINDS]) for i in trial.floats},
            ]
            for kinds in mixes:
                out_dtype = choose.choice([FP32, BF16, FP64])
                try:
                    faults = list(trial.faults(want, kinds, out_dtype))
                except Exception as error:
                    faults = [f"{type(error).__name__}: {error}".splitlines()[0]]
                label = f"{op.full_name} {trial.form} {list(kinds.values())} out={out_dtype}"
                yield from (f"{label}: {fault}" for fault in faults[:1])

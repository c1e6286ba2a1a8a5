"""Trainer libraries, left at fp32 and with their own mixed precision on."""

import dropcast
import pytest
import torch
from support import BF16, FP16, FP32, enabled, error, mlp
from torch.nn.utils import parameters_to_vector

STEPS = 6
# The library's own precision, dropcast's, and that in which layers should then run.
precisions = pytest.mark.parametrize(
    ("own", "ours", "expected"),
    [
        (None, BF16, BF16),
        (None, FP16, FP16),
        (BF16, BF16, BF16),
        (BF16, FP16, BF16),
        (FP16, BF16, FP16),
        (FP16, FP16, FP16),
    ],
    ids=lambda dtype: str(dtype).removeprefix("torch."),
)


def trained_weights(model):
    return parameters_to_vector(p for p in model.parameters() if p.requires_grad).detach().cpu()


def watch_dtypes(layer):
    """Triples: how the layer's output is stored, its dtype, and that of its gradient."""
    seen = set()

    def watch(_layer, _inputs, output):
        if output.requires_grad:
            dtypes = dropcast.stored_as(output), output.dtype
            output.register_hook(lambda gradient: seen.add((*dtypes, gradient.dtype)))

    layer.register_forward_hook(watch)
    return seen


def check(train, device, own, ours, expected):
    """`train(own)` returns the change in the weights, and the dtypes of a layer's outputs."""
    if own == FP16 and device == "cpu":
        pytest.skip("the trainers scale fp16 only on a GPU")
    want, dtypes = train(None)
    assert dtypes == {(FP32, FP32, FP32)}
    before = dropcast.report()
    with enabled(device, ours):
        got, dtypes = train(own)
    after = dropcast.report()
    assert dtypes == {(expected, own or FP32, own or FP32)}
    assert got.dtype == FP32 and error(got, want) < 0.04
    assert after["lowered_calls"] > before["lowered_calls"]


def language_model():
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
    return LlamaForCausalLM(LlamaConfig(vocab_size=50, num_attention_heads=2, **sizes))


def hugging_face_training(make_model, device, folder):
    from accelerate.state import AcceleratorState
    from transformers import Trainer, TrainingArguments

    def train(own):
        AcceleratorState._reset_state(reset_partial_state=True)  # it keeps the last precision
        model = make_model()
        before, dtypes = trained_weights(model), watch_dtypes(model.get_output_embeddings())
        rows = [{"input_ids": row, "labels": row} for row in torch.randint(50, (48, 12))]
        arguments = TrainingArguments(
            folder,
            max_steps=STEPS,
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,
            optim="sgd",
            learning_rate=0.1,
            use_cpu=device == "cpu",
            bf16=own == BF16,
            fp16=own == FP16,
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=False,
        )
        trainer = Trainer(model, arguments, train_dataset=rows)
        trainer.train()
        assert trainer.predict(rows[:4]).predictions.dtype == "float32"
        while_training = dtypes.copy()
        prompt = rows[0]["input_ids"][None].to(device)
        assert model.generate(prompt, min_new_tokens=4, max_new_tokens=4).shape == (1, 16)
        return trained_weights(model) - before, while_training

    return train


@precisions
def test_the_hugging_face_trainer(device, tmp_path, own, ours, expected):
    check(hugging_face_training(language_model, device, tmp_path), device, own, ours, expected)


@precisions
def test_lora_on_a_frozen_base(device, tmp_path, own, ours, expected):
    from peft import LoraConfig, get_peft_model

    def make_model():
        base = language_model()
        base.gradient_checkpointing_enable()
        config = LoraConfig(task_type="CAUSAL_LM", r=4, lora_alpha=64)
        return get_peft_model(base, config)

    check(hugging_face_training(make_model, device, tmp_path), device, own, ours, expected)


def test_merging_and_unmerging_lora_reaches_the_cached_base(casting):
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(r=4, lora_alpha=64, init_lora_weights=False, target_modules=["0", "2"])
    model, x = get_peft_model(mlp(casting), config), torch.randn(8, 16, device=casting)
    with torch.no_grad():
        with model.disable_adapter():
            base = model(x)
        adapted = model(x)
        model.merge_adapter()
        assert error(model(x), adapted) < 0.03 < error(base, adapted)
        model.unmerge_adapter()
        assert error(model(x), adapted) < 0.03


@precisions
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lightning(device, tmp_path, own, ours, expected):
    import lightning
    from lightning.pytorch.plugins.environments import LightningEnvironment

    class Regression(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = mlp("cpu")

        def training_step(self, batch, _index):
            loss = (self.layers(batch) - batch).square().mean()
            self.log("loss", loss, on_epoch=True)
            return loss

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def train(own):
        torch.manual_seed(0)
        model = Regression()
        before, dtypes = trained_weights(model), watch_dtypes(model.layers[0])
        lightning.Trainer(
            accelerator=device,
            devices=1,
            precision={None: "32-true", BF16: "bf16-mixed", FP16: "16-mixed"}[own],
            max_steps=STEPS,
            accumulate_grad_batches=2,
            gradient_clip_val=0.1,
            default_root_dir=tmp_path,
            logger=False,
            enable_progress_bar=False,
            plugins=LightningEnvironment(),  # or it starts MPI to look for a cluster
        ).fit(model, torch.utils.data.DataLoader(torch.randn(96, 16), 8))
        return trained_weights(model) - before, dtypes

    check(train, device, own, ours, expected)

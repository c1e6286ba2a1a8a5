"""Real architectures, tiny and with random weights, train and predict as they do in fp32."""

from unittest import mock

import pytest
import torch
import transformers as hf
from support import assert_agrees, both_outputs, both_ways, enabled, error
from torch import nn
from torchvision.models import detection
from torchvision.ops import box_iou

SMALL = {"vocab_size": 99, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 4, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
SEQ2SEQ = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "dropout": 0.0}
SEQ2SEQ |= {"encoder_attention_heads": 4, "decoder_attention_heads": 4}
SEQ2SEQ |= {"encoder_ffn_dim": 64, "decoder_ffn_dim": 64}
TOKENS = {"vocab_size": 99, "bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}

LANGUAGE_MODELS = {
    "bert": lambda: hf.BertLMHeadModel(hf.BertConfig(**SMALL, is_decoder=True)),
    "gpt2": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(n_embd=32, n_layer=2, n_head=4, **TOKENS)),
    "llama": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(**SMALL, num_key_value_heads=2)),
    "mixtral": lambda: hf.MixtralForCausalLM(
        hf.MixtralConfig(**SMALL, num_key_value_heads=2, num_local_experts=4)
    ),
    "t5": lambda: hf.T5ForConditionalGeneration(
        hf.T5Config(d_model=32, d_kv=8, d_ff=64, num_layers=2, decoder_start_token_id=0, **TOKENS)
    ),
    "whisper": lambda: hf.WhisperForConditionalGeneration(
        hf.WhisperConfig(
            **SEQ2SEQ,
            **TOKENS,
            num_mel_bins=8,
            max_source_positions=10,
            decoder_start_token_id=1,
            begin_suppress_tokens=None,
        )
    ),
}


def without_dropout(model):
    """CUDA draws other masks for 16-bit tensors, which would hide the differences under test."""
    for module in model.modules():
        for name in ("p", "dropout", "attention_dropout"):
            if isinstance(getattr(module, name, None), float):
                setattr(module, name, 0.0)
    return model


def train(model, loss_of, steps, rate):
    optimizer, losses, first_gradients = torch.optim.AdamW(model.parameters(), lr=rate), [], None
    for _ in range(steps):
        optimizer.zero_grad()
        losses.append(loss_of())
        losses[-1].backward()
        if first_gradients is None:
            found = [p.grad.flatten() for p in model.parameters() if p.grad is not None]
            first_gradients = torch.cat(found)
        optimizer.step()
    return torch.stack(losses), first_gradients


@pytest.mark.parametrize("attention", ["default", "eager"])
@pytest.mark.parametrize("name", LANGUAGE_MODELS)
def test_transformers_train_and_generate(name, attention, device):
    def program():
        model = without_dropout(LANGUAGE_MODELS[name]()).to(device)
        if attention == "eager":
            model.set_attn_implementation("eager")
        ids = torch.randint(3, 99, (4, 12)).to(device)
        mask = torch.ones_like(ids)
        mask[0, :2] = 0
        inputs = {"input_ids": ids, "attention_mask": mask}
        if name == "whisper":
            inputs = {"input_features": torch.randn(4, 8, 20).to(device)}
        losses, gradients = train(model, lambda: model(**inputs, labels=ids).loss, 80, 3e-3)
        assert losses[-1] < 0.7 * losses[0]
        if not model.config.is_encoder_decoder:
            inputs = {key: value[:, :6] for key, value in inputs.items()}
        return losses, gradients, lambda: model.eval().generate(**inputs, max_new_tokens=5)

    want, got = both_ways(program, device)
    assert error(got[0], want[0]) < 0.02
    assert error(got[1], want[1]) < 0.05
    generate = got[2]
    with enabled(device):
        generated = generate()
    assert torch.equal(generated, generate())


@both_outputs
@pytest.mark.usefixtures("atens_bits")
def test_rotary_positions_stay_exact(device, outputs):
    rotary = LANGUAGE_MODELS["llama"]().model.rotary_emb.to(device)
    inputs = torch.ones(1, device=device), torch.arange(8192, device=device)[None]
    want = rotary(*inputs)[0]
    with enabled(device, outputs=outputs):
        assert torch.equal(rotary(*inputs)[0], want)


def test_detr_trains_and_predicts(device):
    def program():
        sizes = {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
        backbone = hf.ResNetConfig(**sizes, out_features=["stage2"])
        config = hf.DetrConfig(**SEQ2SEQ, backbone_config=backbone, num_queries=1, num_labels=3)
        model, images = hf.DetrForObjectDetection(config).to(device), torch.randn(2, 3, 32, 32)
        images, box = images.to(device), torch.tensor([[0.4, 0.6, 0.2, 0.3]], device=device)
        labels = [{"class_labels": torch.tensor([i], device=device), "boxes": box} for i in (0, 1)]
        losses, gradients = train(model, lambda: model(images, labels=labels).loss, 4, 1e-4)
        return losses, gradients, model.eval()(images).pred_boxes

    assert_agrees(program, device, tolerance=0.05)


def tiny_backbone():
    """A feature pyramid of the usual five levels, with few channels."""
    stages = [nn.Conv2d(3, 16, 4, 4), *(nn.Conv2d(16, 16, 2, 2) for _ in range(3))]
    body = nn.Sequential(*(nn.Sequential(stage, nn.ReLU()) for stage in stages))
    levels = {str(i): str(i) for i in range(4)}
    return detection.backbone_utils.BackboneWithFPN(body, levels, [16] * 4, 16)


def mask_rcnn():
    # Every anchor and proposal is sampled, so that chance plays no part in the comparison.
    return detection.MaskRCNN(
        tiny_backbone(),
        min_size=96,
        rpn_batch_size_per_image=10_000,
        rpn_post_nms_top_n_train=20,
        rpn_post_nms_top_n_test=20,
        box_head=detection.faster_rcnn.TwoMLPHead(16 * 49, 32),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(32, 3),
        mask_head=detection.mask_rcnn.MaskRCNNHeads(16, [8], 1),
        mask_predictor=detection.mask_rcnn.MaskRCNNPredictor(8, 8, 3),
    )


def retinanet():
    return detection.RetinaNet(tiny_backbone(), 3, min_size=96, score_thresh=0.0)


@pytest.mark.parametrize("make", [mask_rcnn, retinanet])
def test_torchvision_detectors_train_and_predict(make, device):
    torch.manual_seed(0)
    model, image = make().to(device), torch.rand(3, 96, 96).to(device) / 4
    box = torch.tensor([[20.0, 30, 60, 70]], device=device)
    mask = torch.zeros(1, 96, 96, dtype=torch.uint8, device=device)
    image[:, 30:70, 20:60], mask[:, 30:70, 20:60] = 1, 1
    target = {"boxes": box, "labels": torch.tensor([1], device=device), "masks": mask}

    def loss():
        return sum(model.train()([image], [target]).values())

    def best_detection():
        with torch.no_grad():
            found = model.eval()([image])[0]
        return {key: value[0].cpu().numpy() for key, value in found.items()}

    def loss_on_fixed_proposals():
        # Before training, proposals tie. With none, the heads see only the true box.
        with mock.patch.object(detection.rpn.RegionProposalNetwork, "post_nms_top_n", lambda _: 0):
            return loss()

    want_loss = loss_on_fixed_proposals()
    with enabled(device):
        assert error(loss_on_fixed_proposals(), want_loss) < 0.01
        losses, _ = train(model, loss, 100, 1e-3)
        got = best_detection()
    want = best_detection()
    assert losses[-10:].mean() < 0.5 * losses[0]
    assert got["labels"] == want["labels"] == 1
    assert got["scores"] == pytest.approx(want["scores"], abs=0.02)
    # Neighbouring anchors tie in 16 bits, and their boxes lie two pixels apart.
    assert box_iou(*(torch.from_numpy(each["boxes"])[None] for each in (got, want))) > 0.8

"""Five library models that nothing may be tuned on: they show how far a gain carries."""

import torch

from workloads.first_ten import Workload, adamw, classify, sgd, tokens


def segformer_train():
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    model = SegformerForSemanticSegmentation(SegformerConfig(num_labels=21))
    inputs = (torch.randn(32, 3, 512, 512), tokens(21, 32, 512, 512))
    return Workload(model, inputs, lambda m, images, y: m(images, labels=y).loss, adamw)


def video_resnet_train():
    from torchvision.models.video import r3d_18

    return Workload(r3d_18(), (torch.randn(32, 3, 16, 112, 112), tokens(400, 32)), classify, sgd)


def maxvit_train():
    import timm

    inputs = (torch.randn(64, 3, 224, 224), tokens(1000, 64))
    return Workload(timm.create_model("maxvit_tiny_rw_224"), inputs, classify, adamw)


def whisper_train():
    from transformers import WhisperConfig, WhisperForConditionalGeneration

    def loss(model, sounds, words):
        return model(sounds, labels=words, use_cache=False).loss

    inputs = (torch.randn(32, 80, 3000), tokens(50_000, 32, 100))
    return Workload(WhisperForConditionalGeneration(WhisperConfig()), inputs, loss, adamw)


def deberta_train():
    from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

    base = DebertaV2Config(
        hidden_size=768,
        intermediate_size=3072,
        num_hidden_layers=12,
        num_attention_heads=12,
        pooler_hidden_size=768,
        relative_attention=True,
        position_buckets=256,
        pos_att_type=["p2c", "c2p"],
    )
    inputs = (tokens(128_100, 16, 512), tokens(2, 16))
    model = DebertaV2ForSequenceClassification(base)
    return Workload(model, inputs, lambda m, ids, y: m(ids, labels=y).loss, adamw)


WORKLOADS = {
    f.__name__: f
    for f in (segformer_train, video_resnet_train, maxvit_train, whisper_train, deberta_train)
}

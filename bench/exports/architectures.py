"""Small configurations of well-known architectures."""

from collections.abc import Callable
from typing import Any

import torch
import torchvision  # type: ignore[import-not-found]
import transformers
from exporters import Architecture, Input, Sizes
from torch import nn

VOCABULARY = 100
WIDTH = 32
HEADS = 4
LAYERS = 2

# Most configurations name their sizes as BERT's does, or as BART's.
BERT_SIZES = {
    "hidden_size": WIDTH,
    "intermediate_size": 2 * WIDTH,
    "num_attention_heads": HEADS,
    "num_hidden_layers": LAYERS,
}
BART_SIZES = {
    "d_model": WIDTH,
    "encoder_layers": LAYERS,
    "decoder_layers": LAYERS,
    "encoder_attention_heads": HEADS,
    "decoder_attention_heads": HEADS,
    "encoder_ffn_dim": 2 * WIDTH,
    "decoder_ffn_dim": 2 * WIDTH,
}
TOKEN_IDS = {"vocab_size": VOCABULARY, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}


def token_ids(shape: list[int]) -> torch.Tensor:
    return torch.randint(3, VOCABULARY, shape)


def padding_mask(shape: list[int]) -> torch.Tensor:
    """The last row ends in padding."""
    mask = torch.ones(shape, dtype=torch.int64)
    mask[-1, -2:] = 0
    return mask


IMAGES = {"images": Input(("batch", 3, "height", "width"))}
TOKENS = {"input_ids": Input(("batch", "length"), token_ids)}
TEXT = TOKENS | {"attention_mask": Input(("batch", "length"), padding_mask)}
TEXT_PAIR = TEXT | {"decoder_input_ids": Input(("batch", "target"), token_ids)}

IMAGE_SIZES: tuple[Sizes, Sizes] = (
    {"batch": 2, "height": 64, "width": 96},
    {"batch": 3, "height": 128, "width": 64},
)
TEXT_SIZES: tuple[Sizes, Sizes] = (
    {"batch": 2, "length": 7, "target": 5},
    {"batch": 3, "length": 12, "target": 9},
)

ARCHITECTURES: dict[str, Callable[[], Architecture]] = {}
IMPOSSIBLE_EXPORTS = {
    # The graph is invalid: it squeezes the batch axis of the final states.
    ("bilstm", "dynamo"),
    # torch.export stops at a condition on the number of boxes.
    ("faster_rcnn", "dynamo"),
    ("mask_rcnn", "dynamo"),
}


def architecture(build: Callable[[], Architecture]) -> Callable[[], Architecture]:
    ARCHITECTURES[build.__name__] = build
    return build


def logits(model: nn.Module, inputs: torch.Tensor) -> torch.Tensor:
    return model(inputs).logits


def language_model(model: nn.Module) -> Architecture:
    def forward(model: nn.Module, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return model(input_ids=ids, attention_mask=mask, use_cache=False).logits

    return Architecture(model, TEXT, TEXT_SIZES, forward)


def encoder_decoder(model: nn.Module) -> Architecture:
    def forward(model: nn.Module, *inputs: torch.Tensor) -> torch.Tensor:
        return model(**dict(zip(TEXT_PAIR, inputs, strict=True)), use_cache=False).logits

    return Architecture(model, TEXT_PAIR, TEXT_SIZES, forward)


def calibrate_batch_norms(model: nn.Module, shape: tuple[int, ...] = (8, 3, 64, 64)) -> None:
    """Without true statistics, the input of a deep and narrow network fades before its end."""
    for layer in model.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = 1.0
    model.train()(torch.randn(shape))
    model.eval()


@architecture
def resnet50() -> Architecture:
    """The optimizer of onnxscript 0.5 gives two convolutions of one input the same bias."""
    return Architecture(torchvision.models.resnet50(), IMAGES, IMAGE_SIZES, optimize=False)


@architecture
def vit() -> Architecture:
    config = transformers.ViTConfig(**BERT_SIZES, image_size=48, patch_size=16, num_labels=10)
    return Architecture(
        transformers.ViTForImageClassification(config),
        IMAGES,
        IMAGE_SIZES,
        lambda model, images: model(images, interpolate_pos_encoding=True).logits,
    )


@architecture
def detr() -> Architecture:
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16, 16, 32, 32], depths=[1] * 4, out_features=["stage4"]
    )
    config = transformers.DetrConfig(
        **BART_SIZES, backbone_config=backbone, num_queries=6, num_labels=5
    )

    def forward(model: nn.Module, images: torch.Tensor) -> Any:
        outputs = model(images)
        return outputs.logits, outputs.pred_boxes

    return Architecture(transformers.DetrForObjectDetection(config), IMAGES, IMAGE_SIZES, forward)


WHISPER_MELS = 16
WHISPER_POSITIONS = 30


def whisper() -> nn.Module:
    config = transformers.WhisperConfig(
        **BART_SIZES,
        **TOKEN_IDS,
        decoder_start_token_id=1,
        num_mel_bins=WHISPER_MELS,
        max_source_positions=WHISPER_POSITIONS,
        max_target_positions=32,
    )
    return transformers.WhisperForConditionalGeneration(config)


@architecture
def whisper_encoder() -> Architecture:
    """Whisper takes only one length of sound."""
    return Architecture(
        whisper().model.encoder,
        {"features": Input(("batch", WHISPER_MELS, 2 * WHISPER_POSITIONS))},
        ({"batch": 2}, {"batch": 3}),
        lambda model, features: model(features).last_hidden_state,
    )


@architecture
def whisper_decoder() -> Architecture:
    """A step after the first: it reads both caches, and returns the longer self-attention cache."""
    inputs = TOKENS | {"encoded": Input(("batch", "frames", WIDTH))}
    for attention, axis in (("self", "past"), ("cross", "frames")):
        for layer in range(LAYERS):
            for part in ("key", "value"):
                shape = ("batch", HEADS, axis, WIDTH // HEADS)
                inputs[f"{attention}_{part}_{layer}"] = Input(shape)

    def cache_of(tensors: tuple[torch.Tensor, ...]) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(LAYERS):
            keys, values = tensors[2 * layer : 2 * layer + 2]
            cache.update(keys, values, layer)
            # Leaves the update's concatenation with an empty tensor out of the graph.
            cache.layers[layer].keys, cache.layers[layer].values = keys, values
        return cache

    def forward(
        model: nn.Module, ids: torch.Tensor, encoded: torch.Tensor, *past: torch.Tensor
    ) -> Any:
        own, cross = cache_of(past[: 2 * LAYERS]), cache_of(past[2 * LAYERS :])
        outputs = model(
            decoder_input_ids=ids,
            encoder_outputs=(encoded,),
            past_key_values=transformers.EncoderDecoderCache(own, cross),
            use_cache=True,
        )
        return outputs.logits, *(part for kept in own.layers for part in (kept.keys, kept.values))

    sizes = (
        {"batch": 2, "length": 3, "past": 5, "frames": WHISPER_POSITIONS},
        {"batch": 3, "length": 1, "past": 9, "frames": 20},
    )
    return Architecture(whisper(), inputs, sizes, forward)


@architecture
def t5() -> Architecture:
    config = transformers.T5Config(
        **TOKEN_IDS,
        d_model=WIDTH,
        d_kv=WIDTH // HEADS,
        d_ff=2 * WIDTH,
        num_layers=LAYERS,
        num_heads=HEADS,
        relative_attention_num_buckets=8,
        relative_attention_max_distance=20,
    )
    return encoder_decoder(transformers.T5ForConditionalGeneration(config))


@architecture
def wav2vec2() -> Architecture:
    config = transformers.Wav2Vec2Config(
        **BERT_SIZES,
        vocab_size=32,
        conv_dim=(16, 16, 16),
        conv_stride=(5, 2, 2),
        conv_kernel=(10, 3, 2),
        num_conv_pos_embeddings=16,
        num_conv_pos_embedding_groups=4,
    )
    return Architecture(
        transformers.Wav2Vec2ForCTC(config),
        {"sound": Input(("batch", "samples"))},
        ({"batch": 2, "samples": 400}, {"batch": 3, "samples": 731}),
        logits,
    )


class UNet(nn.Module):
    """Goes up once by a transposed convolution and once by bilinear interpolation."""

    def __init__(self) -> None:
        super().__init__()
        self.top, self.middle, self.bottom = self.block(3, 8), self.block(8, 16), self.block(16, 32)
        self.transposed = nn.ConvTranspose2d(32, 16, 2, stride=2)
        self.middle_up, self.top_up = self.block(32, 16), self.block(24, 8)
        self.head = nn.Conv2d(8, 2, 1)

    @staticmethod
    def block(inputs: int, outputs: int) -> nn.Module:
        return nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, padding=1),
            nn.GroupNorm(4, outputs),
            nn.SiLU(),
        )

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        top = self.top(images)
        middle = self.middle(nn.functional.max_pool2d(top, 2))
        x = self.bottom(nn.functional.max_pool2d(middle, 2))
        x = self.middle_up(torch.cat([self.transposed(x), middle], 1))
        x = nn.functional.interpolate(x, scale_factor=2, mode="bilinear")
        return self.head(self.top_up(torch.cat([x, top], 1)))


@architecture
def unet() -> Architecture:
    sizes = ({"batch": 2, "height": 16, "width": 24}, {"batch": 3, "height": 36, "width": 20})
    return Architecture(UNet(), IMAGES, sizes)


@architecture
def bilstm() -> Architecture:
    def forward(model: nn.Module, features: torch.Tensor) -> Any:
        outputs, (hidden, cell) = model(features)
        return outputs, hidden, cell

    model = nn.LSTM(16, WIDTH, LAYERS, batch_first=True, bidirectional=True)
    inputs = {"features": Input(("batch", "length", 16))}
    return Architecture(model, inputs, TEXT_SIZES, forward)


@architecture
def gpt2() -> Architecture:
    config = transformers.GPT2Config(
        **TOKEN_IDS, n_embd=WIDTH, n_layer=LAYERS, n_head=HEADS, n_positions=32
    )
    return language_model(transformers.GPT2LMHeadModel(config))


@architecture
def llama() -> Architecture:
    config = transformers.LlamaConfig(**BERT_SIZES, **TOKEN_IDS, num_key_value_heads=HEADS // 2)
    return language_model(transformers.LlamaForCausalLM(config))


@architecture
def deberta_v2() -> Architecture:
    config = transformers.DebertaV2Config(
        **BERT_SIZES,
        vocab_size=VOCABULARY,
        max_position_embeddings=32,
        relative_attention=True,
        position_buckets=8,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
    )
    return Architecture(
        transformers.DebertaV2Model(config),
        TEXT,
        TEXT_SIZES,
        lambda model, ids, mask: model(ids, attention_mask=mask).last_hidden_state,
    )


@architecture
def bart() -> Architecture:
    config = transformers.BartConfig(**BART_SIZES, **TOKEN_IDS, max_position_embeddings=32)
    return encoder_decoder(transformers.BartForConditionalGeneration(config))


@architecture
def clip() -> Architecture:
    config = transformers.CLIPConfig(
        text_config=BERT_SIZES | TOKEN_IDS,
        vision_config=BERT_SIZES | {"image_size": 32, "patch_size": 8},
        projection_dim=16,
    )

    def forward(
        model: nn.Module, ids: torch.Tensor, mask: torch.Tensor, images: torch.Tensor
    ) -> Any:
        outputs = model(input_ids=ids, attention_mask=mask, pixel_values=images)
        return outputs.logits_per_image, outputs.text_embeds, outputs.image_embeds

    inputs = TEXT | {"images": Input(("pictures", 3, 32, 32))}
    sizes = (TEXT_SIZES[0] | {"pictures": 3}, TEXT_SIZES[1] | {"pictures": 4})
    return Architecture(transformers.CLIPModel(config), inputs, sizes, forward)


@architecture
def swin() -> Architecture:
    config = transformers.SwinConfig(
        image_size=64, embed_dim=16, depths=[2, 2], num_heads=[2, 4], window_size=4, num_labels=10
    )
    model = transformers.SwinForImageClassification(config)
    return Architecture(model, IMAGES, IMAGE_SIZES, logits)


@architecture
def convnext() -> Architecture:
    config = transformers.ConvNextConfig(
        num_stages=2, hidden_sizes=[16, 32], depths=[2, 2], layer_scale_init_value=1.0
    )
    model = transformers.ConvNextForImageClassification(config)
    return Architecture(model, IMAGES, IMAGE_SIZES, logits)


@architecture
def mobilenet_v3() -> Architecture:
    model = torchvision.models.mobilenet_v3_small(width_mult=0.5, num_classes=10)
    return Architecture(model, IMAGES, IMAGE_SIZES, adjust=calibrate_batch_norms)


@architecture
def efficientnet() -> Architecture:
    stage = torchvision.models.efficientnet.MBConvConfig
    # The expansion, kernel, stride, input and output channels, and number of blocks.
    stages = [stage(1, 3, 1, 16, 8, 1), stage(6, 3, 2, 8, 16, 2), stage(6, 5, 2, 16, 24, 2)]
    model = torchvision.models.EfficientNet(stages, dropout=0.2, num_classes=10)
    return Architecture(model, IMAGES, IMAGE_SIZES, adjust=calibrate_batch_norms)


@architecture
def segformer() -> Architecture:
    config = transformers.SegformerConfig(
        num_encoder_blocks=2,
        depths=[1, 1],
        sr_ratios=[4, 2],
        hidden_sizes=[16, 32],
        patch_sizes=[7, 3],
        strides=[4, 2],
        num_attention_heads=[1, 2],
        mlp_ratios=[2, 2],
        decoder_hidden_size=WIDTH,
        num_labels=3,
    )
    model = transformers.SegformerForSemanticSegmentation(config)
    return Architecture(model, IMAGES, IMAGE_SIZES, logits)


def tagger(kind: Callable[..., nn.Module]) -> Architecture:
    def forward(layers: nn.ModuleList, ids: torch.Tensor) -> torch.Tensor:
        embedding, recurrent, head = layers
        return head(recurrent(embedding(ids))[0]).log_softmax(-1)

    recurrent = kind(16, WIDTH, LAYERS, batch_first=True, bidirectional=True)
    layers = nn.ModuleList([nn.Embedding(VOCABULARY, 16), recurrent, nn.Linear(2 * WIDTH, 9)])
    return Architecture(layers, TOKENS, TEXT_SIZES, forward, static_in_dynamo=("length",))


@architecture
def gru_tagger() -> Architecture:
    return tagger(nn.GRU)


@architecture
def lstm_tagger() -> Architecture:
    return tagger(nn.LSTM)


def rcnn(kind: Callable[..., nn.Module], **options: Any) -> Architecture:
    """A detector takes a list of images, so it has no dynamic batch."""
    detection = torchvision.models.detection
    backbone = nn.Sequential(
        nn.Conv2d(3, 8, 4, stride=4), nn.ReLU(), nn.Conv2d(8, 16, 3, stride=2, padding=1)
    )
    backbone.out_channels = 16
    model = kind(
        backbone,
        min_size=64,
        max_size=128,
        rpn_anchor_generator=detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0, 2.0),)),
        rpn_pre_nms_top_n_test=50,
        rpn_post_nms_top_n_test=20,
        box_roi_pool=torchvision.ops.MultiScaleRoIAlign(["0"], 3, 2),
        box_head=detection.faster_rcnn.TwoMLPHead(16 * 3 * 3, WIDTH),
        box_predictor=detection.faster_rcnn.FastRCNNPredictor(WIDTH, 4),
        box_detections_per_img=5,
        **options,
    )
    return Architecture(
        model,
        {"image": Input((3, "height", "width"), torch.rand)},
        ({"height": 48, "width": 72}, {"height": 80, "width": 56}),
        lambda model, image: model([image])[0].values(),
    )


@architecture
def faster_rcnn() -> Architecture:
    return rcnn(torchvision.models.detection.FasterRCNN)


@architecture
def mask_rcnn() -> Architecture:
    parts = torchvision.models.detection.mask_rcnn
    return rcnn(
        parts.MaskRCNN,
        mask_roi_pool=torchvision.ops.MultiScaleRoIAlign(["0"], 6, 2),
        mask_head=parts.MaskRCNNHeads(16, (8,), 1),
        mask_predictor=parts.MaskRCNNPredictor(8, 8, 4),
    )

"""The vision half of SigLIP (Zhai et al., 2023), run straight from its weights, for square pictures of any size."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np

from gridsearch_core.plugin import Array

from .int8_layers import ByteLayer, FloatLayer
from .shared_model import SharedModel

DEFAULT_MODEL = "google/siglip-base-patch16-224"
_USUAL = {"num_attention_heads": 12, "layer_norm_eps": 1e-6, "hidden_act": "gelu_pytorch_tanh"}
_PATCH_DEPTH = 5 / 6  # of the blocks. Later ones gather what the picture shows, and forget where.
_CALIBRATION_PATCHES = 14


class Seen(NamedTuple):
    vector: Array
    """(d,): the whole picture."""
    patches: Array
    """(rows, columns, d)."""


class Siglip(SharedModel):
    """Gives `Seen` for a square picture whose side is a multiple of `patch`."""

    must_be = "a SigLIP model"

    def see(self, pictures: list[Array], patches: int) -> list[Seen]:
        """Each is stretched to a square of so many patches a side, as in the model's training."""
        return [job.result() for job in self.submit(stretched(each, patches * self.patch) for each in pictures)]

    def _load(self) -> Iterator[Any]:
        import safetensors
        import torch

        config = json.loads(self._file("config.json").read_bytes())
        if (kind := config.get("model_type")) not in ("siglip", "siglip_vision_model"):
            raise ValueError(f"its type is {kind}")
        config = _USUAL | config.get("vision_config", config)
        if config["hidden_act"] != _USUAL["hidden_act"]:
            raise ValueError(f"its activation is {config['hidden_act']}")
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._weights = {}
        with safetensors.safe_open(self._file("model.safetensors"), "pt") as file:
            for key in sorted(file.keys()):
                if not key.startswith(("text_model.", "logit_")):
                    yield (tensor := file.get_tensor(key).float())
                    self._weights[key.removeprefix("vision_model.")] = tensor.to(self.device, copy=True)
        able = torch.cpu.get_capabilities() if self.device == "cpu" else {}
        self._attention_type = torch.bfloat16 if able.get("avx512_bf16") else torch.float32
        self._build(ByteLayer if able.get("avx512_vnni") else FloatLayer)
        self._forward(_typical_picture(_CALIBRATION_PATCHES * self.patch)[None])

    def _build(self, layer: type[FloatLayer]) -> None:
        import torch

        def taken(*names: str) -> tuple[Any, Any]:
            """The weight and the bias of several layers as one."""
            weight, bias = ([self._weights.pop(name + part) for name in names] for part in ("weight", "bias"))
            return torch.cat(weight), torch.cat(bias)

        weight, bias = taken("embeddings.patch_embedding.")
        self.patch, self._width = weight.shape[-1], len(weight)
        # A pixel runs from -1 to 1. Rounding its products would add to the picture's own noise, so these stay floats.
        self._embed = FloatLayer(weight.permute(0, 2, 3, 1).flatten(1) / 127.5, bias - weight.flatten(1).sum(dim=1))
        self._blocks = [
            (
                taken(f"{block}layer_norm1."),
                layer(*taken(*(f"{block}self_attn.{part}_proj." for part in "qkv"))),
                layer(*taken(f"{block}self_attn.out_proj.")),
                taken(f"{block}layer_norm2."),
                layer(*taken(f"{block}mlp.fc1."), gelu=True),
                layer(*taken(f"{block}mlp.fc2.")),
            )
            for number in range(sum(key.endswith("layer_norm1.bias") for key in self._weights))
            for block in [f"encoder.layers.{number}."]
        ]
        self._last_norm, self._head_norm = taken("post_layernorm."), taken("head.layernorm.")
        self._head_out = FloatLayer(*taken("head.attention.out_proj."))
        self._head_up, self._head_down = FloatLayer(*taken("head.mlp.fc1."), True), FloatLayer(*taken("head.mlp.fc2."))
        # The head's one query is constant, so it is multiplied into the keys' weights. Their bias cancels in a softmax.
        (to_query, to_key, to_value), biases = (each.chunk(3) for each in taken("head.attention.in_proj_"))
        query = (to_query @ self._weights["head.probe"].flatten() + biases[0]).view(self._heads, -1)
        to_key, self._to_value = (each.view(self._heads, -1, self._width) for each in (to_key, to_value))
        self._to_attention = torch.einsum("hd,hdc->ch", query, to_key) * query.shape[1] ** -0.5
        self._value_bias = biases[2]

    def _forward(self, pictures: Array) -> Iterator[Seen]:
        import torch

        count, side = len(pictures), pictures.shape[1] // self.patch
        cut = pictures.reshape(count, side, self.patch, side, self.patch, 3).transpose(0, 1, 3, 2, 4, 5)
        tokens = self._embed(torch.from_numpy(cut.reshape(count * side * side, -1)).to(self.device).float())
        tokens += self._positions(side).repeat(count, 1)
        for depth, (first_norm, to_qkv, out, second_norm, up, down) in enumerate(self._blocks, 1):
            tokens += out(self._attended(to_qkv(self._normed(tokens, *first_norm)), count))
            tokens += down(up(self._normed(tokens, *second_norm)))
            if depth == round(_PATCH_DEPTH * len(self._blocks)):
                patches = self._normed(tokens).view(count, side, side, -1).cpu().numpy()
        vectors = self._pooled(self._normed(tokens, *self._last_norm).view(count, side * side, -1))
        return map(Seen, vectors.cpu().numpy(), patches)

    def _normed(self, tokens: Any, weight: Any = None, bias: Any = None) -> Any:
        from torch.nn import functional

        return functional.layer_norm(tokens, (self._width,), weight, bias, self._epsilon)

    def _positions(self, side: int) -> Any:
        from torch.nn import functional

        if (key := f"positions {side}") not in self._weights:
            learned = self._weights["embeddings.position_embedding.weight"]
            own = round(len(learned) ** 0.5)
            grid = functional.interpolate(learned.t().reshape(1, -1, own, own), (side, side), mode="bicubic")
            self._weights[key] = grid.reshape(self._width, -1).t().contiguous()
        return self._weights[key]

    def _attended(self, qkv: Any, count: int) -> Any:
        """For so few tokens, two plain products are faster than PyTorch's fused attention."""
        import torch

        by_head = qkv.view(count, -1, 3, self._heads, self._width // self._heads).permute(2, 0, 3, 1, 4)
        query, key, value = by_head.to(self._attention_type, copy=True, memory_format=torch.contiguous_format)
        mixed = (query * query.shape[-1] ** -0.5 @ key.transpose(-1, -2)).softmax(dim=-1) @ value
        mixed = mixed.transpose(1, 2).to(torch.float32, copy=True, memory_format=torch.contiguous_format)
        return mixed.view(-1, self._width)

    def _pooled(self, tokens: Any) -> Any:
        import torch

        gathered = (tokens @ self._to_attention).softmax(dim=1).transpose(1, 2) @ tokens
        pooled = self._head_out(torch.einsum("nhc,hdc->nhd", gathered, self._to_value).flatten(1) + self._value_bias)
        return pooled + self._head_down(self._head_up(self._normed(pooled, *self._head_norm)))


siglip = Siglip.named


def stretched(pixels: Array, width: int, height: int | None = None) -> Array:
    """One side at a time, since one may shrink while the other grows."""
    for size in ((width, len(pixels)), (width, height or width)):
        shrinks = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC)
    return pixels


def _typical_picture(side: int) -> Array:
    """Colours at every scale, as in a photograph, and some sharp lettering."""
    random = np.random.default_rng(0)
    waves = sum(stretched(random.normal(size=(cells, cells, 3)), side) for cells in (2, 4, 8, 16, 32))
    pixels: Array = np.clip(128 + 25 * waves, 0, 255).astype(np.uint8)
    for line in range(4):
        cv2.putText(pixels, "Ab7 RO", (10 + 20 * line, 40 + 50 * line), line, 0.6 + 0.3 * line, [line % 2 * 255] * 3, 2)
    return pixels

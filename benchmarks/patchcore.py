"""PatchCore (Roth et al. 2022) on PyTorch, to time inspection against. Only this file needs PyTorch."""

import io
from collections.abc import Sequence

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch.nn import functional

from robosight.models.features.networks.graph import IMAGENET_DEVIATION, IMAGENET_MEAN

_SIDE = 256
_DEPTHS = (3, 4, 6)
_LENGTH = 1024


class PatchCore:
    """Layers 2 and 3 of ResNet-50, pooled 3x3, against a tenth of the good patches, on one thread.

    The tenth is taken evenly and not greedily, which changes the accuracy but not the time of an answer.
    If `tuned`, it has folded normalisation, channels last and 1,024 numbers a patch, not 1,536.
    """

    def __init__(self, good: Sequence[bytes], *, tuned: bool) -> None:
        torch.set_num_threads(1)
        tensors = load_file(hf_hub_download("microsoft/resnet-50", "model.safetensors"))
        self._tuned, self._tensors, self._kernels = tuned, tensors, {}
        for name in (key.removesuffix(".convolution.weight") for key in tensors if key.endswith("convolution.weight")):
            weight, bias, mean, variance = (
                tensors[f"{name}.normalization.{part}"] for part in ("weight", "bias", "running_mean", "running_var")
            )
            gain = weight / (variance + 1e-5).sqrt()
            kernel = tensors[f"{name}.convolution.weight"] * gain[:, None, None, None]
            self._kernels[name] = kernel.contiguous(memory_format=torch.channels_last), bias - gain * mean
        self._memory = torch.cat([self._patches(file)[::10] for file in good])

    def score(self, file: bytes) -> float:
        """Give the worst patch's distance to its nearest good one."""
        return float(torch.cdist(self._patches(file), self._memory).amin(dim=1).max())

    def _convolve(self, x: torch.Tensor, name: str, stride: int = 1) -> torch.Tensor:
        kernel, bias = self._kernels[f"resnet.{name}"]
        if self._tuned:
            return functional.conv2d(x, kernel, bias, stride, kernel.shape[2] // 2)
        x = functional.conv2d(x, self._tensors[f"resnet.{name}.convolution.weight"], None, stride, kernel.shape[2] // 2)
        parts = ("running_mean", "running_var", "weight", "bias")
        return functional.batch_norm(x, *(self._tensors[f"resnet.{name}.normalization.{part}"] for part in parts))

    @torch.inference_mode()
    def _patches(self, file: bytes) -> torch.Tensor:
        image = Image.open(io.BytesIO(file)).convert("RGB").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
        x = torch.from_numpy(((np.asarray(image) - IMAGENET_MEAN) / IMAGENET_DEVIATION).astype(np.float32))
        x = x[None].permute(0, 3, 1, 2)
        x = functional.max_pool2d(
            self._convolve(x if self._tuned else x.contiguous(), "embedder.embedder", 2).relu_(), 3, 2, 1
        )
        maps = []
        for stage, depth in enumerate(_DEPTHS):
            for block in range(depth):
                name, stride = f"encoder.stages.{stage}.layers.{block}", 2 if stage and not block else 1
                inner = self._convolve(self._convolve(x, f"{name}.layer.0").relu_(), f"{name}.layer.1", stride).relu_()
                shortcut = x if block else self._convolve(x, f"{name}.shortcut", stride)
                x = self._convolve(inner, f"{name}.layer.2").add_(shortcut).relu_()
            maps += [functional.avg_pool2d(x, 3, 1, 1)] if stage else []
        joined = torch.cat([maps[0], functional.interpolate(maps[1], scale_factor=2, mode="bilinear")], dim=1)
        rows = joined[0].flatten(1).T
        return functional.adaptive_avg_pool1d(rows, _LENGTH) if self._tuned else rows

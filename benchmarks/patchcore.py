"""The yardstick for surface inspection: PatchCore (Roth et al., 2022). Needs the `deep` extra.

Features are layers 2 and 3 of an ImageNet network, of which a tenth are kept. The limit is the
highest score that a good image gets from the others.
"""

import cv2
import numpy as np
import timm
import torch
from torch.nn import functional

USUAL, SMALL = "wide_resnet50_2.tv_in1k", "resnet18.a1_in1k"
MEAN, SPREAD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class Patches(torch.nn.Module):
    """A descriptor for every eighth pixel, one to a row."""

    def __init__(self, backbone):
        super().__init__()
        self.network = timm.create_model(backbone, True, features_only=True, out_indices=(2, 3))

    def forward(self, batch):
        fine, coarse = (functional.avg_pool2d(layer, 3, 1, 1) for layer in self.network(batch))
        coarse = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
        return torch.cat([fine, coarse], 1)[0].flatten(1).T


class PatchCore(torch.nn.Module):
    @torch.no_grad()
    def __init__(self, goods, backbone=USUAL):
        super().__init__()
        self.patches, self.size = Patches(backbone).eval(), working_size(goods)
        patches = [self.patches(self.prepared(good)) for good in goods]
        bank = torch.cat(patches)
        sketch = bank @ torch.randn(bank.shape[1], 64, generator=torch.Generator().manual_seed(0))
        kept = torch.from_numpy(farthest_points(sketch.numpy(), len(bank) // 10))
        self.bank, owners = bank[kept], kept // len(patches[0])
        self.squares = self.bank.square().sum(1)
        self.limit = max(_worst(own, self.bank[owners != k]) for k, own in enumerate(patches))

    @torch.no_grad()
    def score(self, image):
        """Above 1 for a reject."""
        return _worst(self.patches(self.prepared(image)), self.bank) / self.limit

    def prepared(self, image):
        small = np.atleast_3d(cv2.resize(image, self.size, interpolation=cv2.INTER_AREA))
        return torch.from_numpy((small / np.float32(255) - MEAN) / SPREAD).permute(2, 0, 1)[None]

    def forward(self, batch):
        """The score as one graph for ONNX, its search a single matrix product."""
        patches = self.patches(batch)
        nearest = torch.addmm(self.squares, patches, self.bank.T, alpha=-2).min(1).values
        return (nearest + patches.square().sum(1)).max().sqrt() / self.limit

    def export(self, good, path):
        torch.onnx.export(
            self.eval(), (self.prepared(good),), path, input_names=["x"], dynamo=False
        )


def _worst(patches, bank):
    return float(torch.cdist(patches, bank).min(1).values.max())


def farthest_points(points, count):
    """The indices of `count` points that cover the rest, chosen greedily."""
    squares = (points**2).sum(axis=1)
    chosen, distances = [0], np.full(len(points), np.inf, np.float32)
    while len(chosen) < min(count, len(points)):
        last = chosen[-1]
        np.minimum(distances, squares + squares[last] - 2 * (points @ points[last]), out=distances)
        chosen.append(int(distances.argmax()))
    return np.array(chosen)


def working_size(images):
    """(Width, height) in multiples of 32, with the shorter side 256."""
    height, width = np.median([image.shape[:2] for image in images], axis=0)
    return tuple(32 * round(8 * side / min(height, width)) for side in (width, height))

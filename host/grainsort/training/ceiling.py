"""A large pretrained network on the same folds: how much accuracy the pictures hold."""

from itertools import islice
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from grainsort.arrays import Bytes, Floats, Ints
from grainsort.data.samples import Samples
from grainsort.errors import ToolError
from grainsort.models.folds import Split
from grainsort.progress import track
from grainsort.training.crops import crops

WEIGHTS = "timm/mobilenetv2_100.ra_in1k"
_SIDE = 224
_BATCH = 16


class Ceiling:
    """MobileNetV2, frozen, with a linear head. Its weights come from the Hugging Face hub."""

    def __init__(self) -> None:
        import timm

        try:
            network = timm.create_model(f"hf-hub:{WEIGHTS}", pretrained=True, num_classes=0)
        except OSError as error:
            raise ToolError(
                f"{WEIGHTS}: cannot be fetched ({error}); check the network, or leave out --ceiling"
            ) from error
        self.network: Any = network.eval()
        self.n_parameters = sum(tensor.numel() for tensor in network.parameters())

    def held_out(self, samples: Samples, targets: Ints, folds: list[Split]) -> Ints:
        """The class given to each fold's test rows, fold after fold."""
        embeddings = self._embed(samples)
        head = make_pipeline(StandardScaler(), LogisticRegression(C=0.1, max_iter=1000))
        return np.concatenate(
            [head.fit(embeddings[a], targets[a]).predict(embeddings[b]) for a, b in folds]
        )

    def _embed(self, samples: Samples) -> Floats:
        import torch

        settings = self.network.pretrained_cfg
        embeddings = np.empty((len(samples), self.network.num_features))
        pictures = track(crops(samples, range(len(samples))), "MobileNetV2", len(samples))
        while batch := list(islice(pictures, _BATCH)):
            rows, squares = [row for row, _ in batch], [_square(rgb) for _, rgb in batch]
            pixels = (np.stack(squares) / 255 - settings["mean"]) / settings["std"]
            with torch.inference_mode():
                embeddings[rows] = self.network(torch.tensor(pixels).float().permute(0, 3, 1, 2))
        return embeddings


def _square(rgb: Bytes) -> Bytes:
    """Padded with the corner's colour, which keeps the object's shape but not its size."""
    corner = tuple(rgb[0, 0].tolist())
    return np.asarray(ImageOps.pad(Image.fromarray(rgb), (_SIDE, _SIDE), color=corner))

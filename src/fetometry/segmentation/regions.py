"""What every partition gives: a label image and its neighbour graph."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Regions:
    """`labels` numbers each pixel's region from 0. `edges` lists each touching pair once, i < j."""

    labels: np.ndarray
    edges: np.ndarray
    sizes: np.ndarray

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> Regions:
        sizes = np.bincount(labels.ravel())
        labels = (np.cumsum(sizes > 0) - 1)[labels]
        sizes = sizes[sizes > 0]
        first, second = touching(labels)
        codes = np.sort(np.minimum(first, second) * len(sizes) + np.maximum(first, second))
        codes = codes[np.diff(codes, prepend=-1) > 0]
        return cls(labels, np.column_stack(np.divmod(codes, len(sizes))), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Each region's mean of (rows, columns) or (rows, columns, channels) values."""
        if values.ndim == 3:
            return np.column_stack([self.mean(channel) for channel in np.moveaxis(values, 2, 0)])
        return np.bincount(self.labels.ravel(), values.ravel(), len(self)) / self.sizes

    @cached_property
    def centres(self) -> np.ndarray:
        """(x, y) of each region on the lattice."""
        return self.mean(np.indices(self.labels.shape)[::-1].transpose(1, 2, 0))


def touching(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two labels at every pixel side where different ones meet."""
    across, down = labels[:, 1:] != labels[:, :-1], labels[1:] != labels[:-1]
    return (
        np.concatenate([labels[:, :-1][across], labels[:-1][down]]),
        np.concatenate([labels[:, 1:][across], labels[1:][down]]),
    )

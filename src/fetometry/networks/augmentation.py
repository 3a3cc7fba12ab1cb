"""Test-time augmentation: mirrored and close-up predictions, each made only when it is needed."""

from functools import cached_property

import cv2
import numpy as np

from fetometry.anatomy.views import View
from fetometry.geometry import transform
from fetometry.networks.canvas import Canvas, content_box, place
from fetometry.networks.maps import largest_piece
from fetometry.networks.network import Network, Prediction

# Beyond these, a close-up is unlike any sample that the network trained on.
ENLARGEMENT_RANGE = 0.8, 2.2


class MirroredPair:
    """The predictions on one canvas, as it is and mirrored."""

    def __init__(self, network: Network, canvas: Canvas) -> None:
        self._network = network
        self.canvas = canvas

    @cached_property
    def plain(self) -> Prediction:
        return self._network.predict(self.canvas)

    @cached_property
    def mirrored(self) -> Prediction:
        return self._network.predict(self.canvas.mirrored())

    def both(self) -> list[Prediction]:
        return [self.plain, self.mirrored]

    def mean_map(self, name: str) -> np.ndarray:
        """On the cells of the plain prediction."""
        return (self.plain.maps[name] + self.mirrored.maps[name][:, ::-1]) / 2


class AugmentedPredictions:
    """`grey` is (height, width) uint8, and `aspect` is a pixel's height over its width."""

    def __init__(self, network: Network, grey: np.ndarray, aspect: float = 1.0) -> None:
        self.network = network
        self.grey = grey
        self.aspect = aspect
        self.content = content_box(grey)
        self.whole = MirroredPair(
            network, place(grey, self.content, network.input_size, aspect=aspect)
        )
        self._close_ups: dict[str, MirroredPair] = {}

    def around(self, centre: np.ndarray, size_on_canvas: float) -> MirroredPair:
        """The window in which a structure at `centre` has the size that the network knows best."""
        size = self.network.input_size
        enlargement = np.clip(self.network.limits.close_up_px / size_on_canvas, *ENLARGEMENT_RANGE)
        whole_factors = np.diag(self.whole.canvas.placement)[:2]
        half = np.array(size) / whole_factors / enlargement / 2
        window = (*(centre - half), *(centre + half))
        canvas = place(self.grey, self.content, size, aspect=self.aspect, window=window)
        return MirroredPair(self.network, canvas)

    def close_up(self, name: str) -> MirroredPair:
        """Round the main patch in the map of this name, or the whole where it has none."""
        if name not in self._close_ups:
            x, y, width, height = self._patch(name)
            middle = np.array([x + (width - 1) / 2, y + (height - 1) / 2])
            centre = transform(middle, self.whole.plain.to_picture)
            size = self.network.stride * max(width, height)
            self._close_ups[name] = self.around(centre, size) if size else self.whole
        return self._close_ups[name]

    def telling(self, name: str) -> list[Prediction]:
        """The predictions that tell a head or an abdomen from other views.

        A large head needs one. A small one may be a thorax in fluid, and an abdomen any trunk.
        """
        if name == View.HEAD and self._is_large(name):
            return [self.whole.plain]
        return [self.whole.plain, self.close_up(name).mirrored]

    def outlining(self, name: str) -> list[Prediction]:
        """Those of them that are fine enough to outline it: for a small one, only the close-up."""
        return self.telling(name) if self._is_large(name) else [self.close_up(name).mirrored]

    def _is_large(self, name: str) -> bool:
        fit = self.whole.plain.outline(name)
        if fit is None:
            return False
        size_on_canvas = fit.ellipse.moved(self.whole.canvas.placement).diameter
        return size_on_canvas > self.network.limits.large_px

    def _patch(self, name: str) -> tuple[int, ...]:
        piece, _ = largest_piece(self.whole.plain.maps[name])
        return tuple(cv2.boundingRect(piece.view(np.uint8)))

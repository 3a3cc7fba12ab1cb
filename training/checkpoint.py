"""Both networks' float weights, kept in the repository so that each round adds to the last."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from training.border_network import BorderNetwork
from training.loop import save_whole
from training.network import Network

CHECKPOINT = Path(__file__).with_name("checkpoint.pt")


@dataclass
class Models:
    """`rounds` counts the rounds of training that they have had. With none, they are random."""

    network: Network = field(default_factory=Network)
    border: BorderNetwork = field(default_factory=BorderNetwork)
    rounds: int = 0

    @classmethod
    def load(cls, path: Path) -> Models:
        stored = torch.load(path, map_location="cpu")
        models = cls(rounds=stored["rounds"])
        models.network.eval().load_state_dict(stored["network"])
        models.border.eval().load_state_dict(stored["border"])
        return models

    def save(self, path: Path) -> None:
        weights = {"network": _halved(self.network), "border": _halved(self.border)}
        save_whole(weights | {"rounds": self.rounds}, path)


def _halved(model: nn.Module) -> dict[str, Tensor]:
    """Kernels and matrices in half precision. The small rest, such as variances, may not fit it."""
    state = model.state_dict()
    return {name: value.half() if value.ndim > 1 else value for name, value in state.items()}

"""Muon (Jordan et al. 2024): momentum, with each layer's step made orthogonal.

PyTorch's own takes no convolutions, and always computes in bfloat16, which many processors lack.
"""

import torch
from torch import Tensor, nn

from training.precision import mixed_precision

MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = 3.4445, -4.7750, 2.0315
# AdamW's steps have about this root mean square, so one learning rate serves both.
STEP_SIZE = 0.2


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: list[nn.Parameter], *, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in group["params"]:
            if weights.grad is None:
                continue
            if not self.state[weights]:
                self.state[weights]["momentum"] = torch.zeros_like(weights)
            momentum = self.state[weights]["momentum"]
            momentum.lerp_(weights.grad, 1 - MOMENTUM)
            ahead = weights.grad.lerp(momentum, MOMENTUM)
            with mixed_precision():
                direction = _orthogonalised(ahead.flatten(1))
            size = group["lr"] * STEP_SIZE * max(direction.shape) ** 0.5
            weights.mul_(1 - group["lr"] * group["weight_decay"])
            weights.sub_(direction.reshape(weights.shape), alpha=size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix

"""The seeded, resumable optimisation loop that every recipe uses."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
CHECKPOINT_EVERY = 100


def as_batch(arrays: list[np.ndarray]) -> Tensor:
    """Stack (height, width) or (height, width, channels) arrays as (batch, channels, h, w)."""
    stacked = torch.from_numpy(np.stack([np.atleast_3d(array) for array in arrays]))
    return stacked.to(DEVICE).float().permute(0, 3, 1, 2)


def fit(
    model: nn.Module,
    losses: Callable[[np.random.Generator], dict[str, Tensor]],
    *,
    steps: int,
    rate: float,
    checkpoint: Path,
    seed: int,
) -> None:
    """Minimise the sum of `losses`. Each step has its own seed, so a resumed run is the same."""
    model.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    groups = [
        {
            "params": [p for p in model.parameters() if (p.ndim > 1) == decayed],
            "weight_decay": decay,
        }
        for decayed, decay in ((True, 0.05), (False, 0.0))
    ]
    optimiser = torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.99), fused=True)
    first = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=DEVICE)
        model.load_state_dict(state["model"])
        optimiser.load_state_dict(state["optimiser"])
        first = state["step"]
    totals: dict[str, float] = {}
    started = time.monotonic()
    for step in range(first, steps):
        for group in optimiser.param_groups:
            group["lr"] = rate * min((step + 1) / 60, (1 + math.cos(math.pi * step / steps)) / 2)
        torch.manual_seed(seed * 1_000_000 + step)
        with torch.autocast(DEVICE, torch.bfloat16):
            parts = losses(np.random.default_rng([seed, step]))
        optimiser.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 2.0, foreach=True)
        optimiser.step()
        for name, part in parts.items():
            totals[name] = totals.get(name, 0.0) + part.item() / CHECKPOINT_EVERY
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            torch.save(state | {"step": step + 1}, checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
            summary = " ".join(f"{name} {total:.4f}" for name, total in totals.items())
            seconds = time.monotonic() - started
            print(f"{checkpoint.stem} {step + 1}/{steps} {seconds:.0f}s {summary}", flush=True)
            totals = {}
    model.eval()

"""The seeded, resumable optimisation loop that every recipe uses."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from fetometry.workers.pool import usable_cores
from training.muon import Muon
from training.precision import DEVICE

CHECKPOINT_EVERY = 100
WARM_UP_STEPS = 100
WEIGHT_DECAY = 0.08
MAX_GRADIENT_NORM = 2.0
# Narrower matrices are the first and last layers, which AdamW suits better than Muon.
MIN_HIDDEN_SIDE = 32
# A GPU would wait for its samples, so the other cores draw them. Two are left to feed it.
DRAWING_WORKERS = max(usable_cores() - 2, 0) if DEVICE == "cuda" else 0


class Schedule(NamedTuple):
    """`rate` falls linearly to nothing over `steps`. A run resumes from its `checkpoint`."""

    steps: int
    rate: float
    checkpoint: Path
    seed: int


@dataclass(frozen=True)
class _Batches(Dataset):
    """By step. Each has its own seed, so neither resuming nor the number of workers changes it."""

    draw_batch: Callable[[np.random.Generator], Any]
    seed: int

    def __getitem__(self, step: int) -> Any:
        return self.draw_batch(np.random.default_rng([self.seed, step]))

    def loader(self, steps: range) -> DataLoader:
        return DataLoader(
            self,
            batch_size=None,
            sampler=steps,
            num_workers=DRAWING_WORKERS,
            collate_fn=lambda batch: batch,
            pin_memory=DEVICE == "cuda",
            # Forked workers share the scans.
            multiprocessing_context="fork" if DRAWING_WORKERS else None,
        )


def as_batch(arrays: list[np.ndarray]) -> Tensor:
    """Stack (height, width) or (height, width, channels) arrays as (batch, channels, h, w)."""
    stacked = torch.from_numpy(np.stack([np.atleast_3d(array) for array in arrays]))
    return stacked.to(DEVICE).float().permute(0, 3, 1, 2)


def save_whole(content: object, path: Path) -> None:
    """A run that is killed leaves the earlier file, never half of this one."""
    partial = path.with_suffix(".part")
    torch.save(content, partial)
    partial.replace(path)


def _optimisers(model: nn.Module) -> list[torch.optim.Optimizer]:
    hidden, others = [], []
    for weights in model.parameters():
        is_hidden = weights.ndim > 1 and min(weights.shape[:2]) >= MIN_HIDDEN_SIDE
        (hidden if is_hidden else others).append(weights)
    return [
        Muon(hidden, weight_decay=WEIGHT_DECAY),
        torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0, fused=True),
    ]


def fit(
    model: nn.Module,
    draw_batch: Callable[[np.random.Generator], Any],
    losses: Callable[[Any], dict[str, Tensor]],
    schedule: Schedule,
) -> None:
    """Minimise the sum of `losses` over batches."""
    steps, rate, checkpoint, seed = schedule
    model.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimisers = _optimisers(model)
    first_step = 0
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=DEVICE)
        model.load_state_dict(state["model"])
        for optimiser, saved in zip(optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        first_step = state["step"]
    totals: Counter[str] = Counter()
    started = time.monotonic()
    remaining = range(first_step, steps)
    for step, batch in zip(remaining, _Batches(draw_batch, seed).loader(remaining), strict=True):
        torch.manual_seed(seed * 1_000_000 + step)
        parts = losses(batch)
        model.zero_grad()
        torch.stack(list(parts.values())).sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), MAX_GRADIENT_NORM, foreach=True)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(
                (step + 1) / WARM_UP_STEPS, 1 - step / steps
            )
            optimiser.step()
        totals.update({name: part.detach() / CHECKPOINT_EVERY for name, part in parts.items()})
        if (step + 1) % CHECKPOINT_EVERY == 0 or step + 1 == steps:
            state = {
                "model": model.state_dict(),
                "optimisers": [optimiser.state_dict() for optimiser in optimisers],
                "step": step + 1,
            }
            save_whole(state, checkpoint)
            summary = " ".join(f"{name} {total:.4f}" for name, total in totals.items())
            seconds = time.monotonic() - started
            print(f"{checkpoint.stem} {step + 1}/{steps} {seconds:.0f}s {summary}", flush=True)
            totals.clear()
    model.eval()

"""Where training computes, and in how many bits."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def mixed_precision() -> torch.autocast:
    """A context that computes in bfloat16 where the hardware has it. Elsewhere that is slower."""
    if DEVICE == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(DEVICE, torch.bfloat16, enabled=is_native)

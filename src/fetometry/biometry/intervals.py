"""95% intervals for the disagreement with an expert who measures the same image."""

from fetometry.biometry.record import MEASURES
from fetometry.segmentation.network import Network


def half_widths(network: Network, view: str, doubt: float) -> dict[str, float]:
    """For each measure of the view, the half-width as a share of the value."""
    lines = network.calibration["intervals"]
    return {name: lines[name]["floor"] + lines[name]["slope"] * doubt for name in MEASURES[view]}

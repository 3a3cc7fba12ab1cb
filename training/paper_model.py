"""Rebuild `paper.model`, the paper's method on sagittal outlines: `python -m training.paper_model`."""

import fetometry
from fetometry.networks.manifests import WEIGHTS
from training.data import load_rows

outlined = [row for row in load_rows("train") if row.view == "sagittal" and row.mask]
images = [row.image for row in outlined]
masks = [row.mask for row in outlined]
fetometry.train(images, masks, features="wavelet", output=WEIGHTS / "paper.model")

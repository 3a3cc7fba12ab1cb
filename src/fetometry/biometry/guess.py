"""The network's best guess at calipers, with none of the checks. It is for a reviewer to judge."""

from contextlib import suppress

import numpy as np

from fetometry.anatomy.calipers import Calipers, Ellipse, Line
from fetometry.anatomy.catalogue import Structure
from fetometry.biometry.bone import fit_bone
from fetometry.errors import Declined
from fetometry.networks.looks import Looks
from fetometry.networks.maps import largest_piece

# Where a map is nowhere sure, what lies within this many log-odds of its peak is taken.
NEAR_THE_PEAK = 2.0
MIN_CELLS = 6


def guess(looks: Looks, structure: Structure) -> Calipers:
    """In the picture's pixels."""
    look = looks.whole.plain
    log_odds = looks.whole.mean_map(structure.name)
    if structure.shape is Line:
        with suppress(Declined):
            bone = fit_bone(log_odds, looks.whole.mean_map("femur_ends"))
            return bone.line.moved(look.to_picture)
    piece, _ = largest_piece(log_odds - min(0, log_odds.max() - NEAR_THE_PEAK))
    cells = np.argwhere(piece)[:, ::-1].astype(float)
    variances, axes = np.linalg.eigh(np.cov(cells.T, ddof=0) + np.eye(2))
    # A filled ellipse reaches two standard deviations along each axis.
    minor, major = (axes * np.maximum(2 * np.sqrt(variances), MIN_CELLS / 2)).T
    ends = cells.mean(0) + np.array([-major, major, -minor, minor])
    calipers = Line(ends[:2]) if structure.shape is Line else Ellipse.from_points(ends)
    return calipers.moved(look.to_picture)

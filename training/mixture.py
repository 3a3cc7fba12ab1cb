"""Which kinds of picture the measuring network is shown, and how often."""

from collections import defaultdict

import numpy as np

from training import bones, negatives, surroundings
from training.data import Row
from training.items import Item, simulated_item, transplant

SIMULATED_SCANS = 150
# A host's section is under this many pixels across, where the shrunken scan has up to 432.
SMALL_SECTION_PX = 190
REAL_SHARES = {
    "hc18": 0.15,
    "head": 0.11,
    "off-plane": 0.1,
    "abdomen": 0.11,
    "femur": 0.105,
    "africa": 0.06,
    "sagittal": 0.07,
    "thorax": 0.05,
    "other-fetal": 0.014,
    "cervix": 0.028,
    "labour": 0.022,
    "non-fetal": 0.02,
    "simulated": 0.018,
}
MADE_SHARES = {
    "transplant": 0.04,
    "unzoomed": 0.13,
    "in-passing": 0.035,
    "cropped": 0.012,
    "vessels": 0.02,
    "painted-spine": 0.026,
    "beaded-spine": 0.012,
    "painted-femur": 0.012,
    "organ": 0.028,
    "fragment": 0.025,
    "non-scan": 0.012,
}
# The kinds whose tissue surrounds made pictures. A round thing in a breast must stay no fetus.
SCENERY = "abdomen", "thorax", "sagittal", "cervix", "other-fetal"
# An expert's label counts this many times a model label, in the views that have few.
EXPERT_WEIGHTS = {"sagittal": 6, "femur": 2}


class Mixture:
    """Draws real and made items from `rows`, whose own items are `items`."""

    def __init__(self, rows: list[Row], items: list[Item]) -> None:
        self.pools: dict[str, list[Item]] = defaultdict(list)
        for row, item in zip(rows, items, strict=True):
            copies = EXPERT_WEIGHTS.get(row.view, 1) if row.is_labelled else 1
            self.pools[row.kind] += [item] * copies
        self.pools["simulated"] = [simulated_item(seed) for seed in range(SIMULATED_SCANS)]
        self.femurs = [item for item in items if "femur" in item.shapes]
        self.boneless = [item for item in items if item.view != "femur"]
        self.tissue = self.pools["non-fetal"] or self.pools["other-fetal"]
        sections = [item for item in items if item.extent]
        self.hosts = [
            item
            for item in sections
            if item.view != "femur" and 2 * item.extent.radii[0] < SMALL_SECTION_PX
        ]
        donors = defaultdict(list)
        for item in sections:
            donors[item.view, item.off_plane].append(item)
        self.donors = list(donors.values())
        self.scenery = [item for kind in SCENERY for item in self.pools[kind]]
        shares = {kind: share for kind, share in REAL_SHARES.items() if self.pools[kind]}
        shares |= MADE_SHARES
        self.kinds = list(shares)
        self.probabilities = np.array(list(shares.values())) / sum(shares.values())

    def draw(self, rng: np.random.Generator) -> Item:
        def one_of(pool: list) -> Item:
            return pool[rng.integers(len(pool))]

        match self.kinds[rng.choice(len(self.kinds), p=self.probabilities)]:
            case "transplant":
                return transplant(rng, one_of(one_of(self.donors)), one_of(self.hosts))
            case "unzoomed":
                # Small femurs are missed the most, so they are drawn the most.
                plane = one_of(one_of([*self.donors, self.femurs]))
                return surroundings.unzoomed(rng, plane, one_of(self.scenery))
            case "in-passing":
                plane = one_of(one_of(self.donors))
                return surroundings.in_passing(rng, plane, one_of(self.scenery))
            case "cropped":
                return surroundings.cropped(rng, one_of(one_of(self.donors)))
            case "vessels":
                return negatives.vessels(rng, one_of(self.scenery), one_of(self.scenery))
            case "painted-spine":
                return bones.painted_spine(rng, one_of(self.femurs))
            case "beaded-spine":
                return bones.beaded_spine(rng, one_of(self.femurs))
            case "painted-femur":
                return bones.painted_femur(rng, one_of(self.femurs))
            case "organ":
                return negatives.organ(rng, one_of(self.tissue), one_of(self.tissue))
            case "fragment":
                return negatives.fragment(rng, one_of(self.boneless), one_of(self.boneless))
            case "non-scan":
                return negatives.non_scan(rng)
            case real_kind:
                return one_of(self.pools[real_kind])

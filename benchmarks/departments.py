"""Simulated departments, as each operator's differences from us, and what an audit flags in them."""

from dataclasses import dataclass

import numpy as np

from fetometry.auditing.comparison import Departure, Sample, departures

# The SD of a sound operator's differences, in percent.
USUAL_SD = {"HC": 1.6, "BPD": 1.9, "AC": 3.0, "FL": 2.5}
OUR_BIAS = 2.0
TAIL_DEGREES = 4
GROSS_SHARE = 0.02
GROSS_PERCENT = 10, 40


@dataclass(frozen=True)
class Department:
    """Each operator's number of pregnancies. A rough one has heavy tails and gross errors."""

    pregnancies: tuple[int, ...]
    is_rough: bool = True

    def flags(
        self,
        rng: np.random.Generator,
        biases: dict[str, float] | None = None,
        scatters: dict[str, float] | None = None,
    ) -> list[Departure[int]]:
        """Return an audit's flags. The first operator has these `biases` and SDs, by measure."""
        samples: dict[str, dict[int, Sample]] = {measure: {} for measure in USUAL_SD}
        for operator, count in enumerate(self.pregnancies):
            # Some see each woman once, and some up to five times.
            women = np.repeat(np.arange(count), rng.integers(1, rng.integers(2, 7), count))
            for measure, usual in USUAL_SD.items():
                bias = 0 if operator else (biases or {}).get(measure, 0)
                spread = usual if operator else (scatters or {}).get(measure, usual)
                differences = OUR_BIAS + bias + self._errors(rng, women, spread)
                samples[measure][operator] = Sample.of(differences, women)
        return departures(samples, samples)

    def _errors(self, rng: np.random.Generator, women: np.ndarray, spread: float) -> np.ndarray:
        """Half of the variance is the woman's own, and a hard one is hard at every visit."""
        count = women[-1] + 1
        errors = (rng.normal(size=count)[women] + rng.normal(size=len(women))) * spread / np.sqrt(2)
        if not self.is_rough:
            return errors
        errors *= np.sqrt((TAIL_DEGREES - 2) / rng.chisquare(TAIL_DEGREES, count))[women]
        gross = rng.choice([-1, 1], len(women)) * rng.uniform(*GROSS_PERCENT, len(women))
        return np.where(rng.random(len(women)) < GROSS_SHARE, gross, errors)

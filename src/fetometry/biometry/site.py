"""A site's way of measuring, as an offset and an interval width for each measure."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fetometry.biometry.measurements import DECIMALS, Measurement
from fetometry.biometry.record import Record
from fetometry.errors import UsageError

FORMAT = "fetometry-site"
VERSION = 1
MAX_FILE_BYTES = 100_000
# A larger offset is no convention of measuring, but a wrong scale or unit.
MAX_OFFSET_PERCENT = 10
WIDTH_FACTORS = 0.1, 20


@dataclass(frozen=True)
class Adjustment:
    """`width_factor` multiplies our own interval, which so stays wider where a border is unclear."""

    offset_percent: float
    width_factor: float

    @property
    def is_plausible(self) -> bool:
        low, high = WIDTH_FACTORS
        return abs(self.offset_percent) <= MAX_OFFSET_PERCENT and low <= self.width_factor <= high

    def apply(self, found: Measurement) -> Measurement:
        """Calipers that were placed by hand have no interval, and stay as they are."""
        if found.relative_half_width is None:
            return found
        value = found.value * (1 + self.offset_percent / 100)
        reach = value * found.relative_half_width * self.width_factor
        low, high = round(value - reach, DECIMALS), round(value + reach, DECIMALS)
        return replace(found, value=round(value, DECIMALS), low=low, high=high)


@dataclass(frozen=True)
class Site:
    """The adjustments hold only for the `network` whose values they were fitted to."""

    network: str
    adjustments: dict[str, Adjustment]

    @cached_property
    def id(self) -> str:
        return "site-" + hashlib.sha256(self.to_bytes()).hexdigest()[:8]

    def apply(self, record: Record) -> Record:
        adjusted = {
            name: self.adjustments[name].apply(found)
            for name, found in record.measurements.items()
            if name in self.adjustments and found.low is not None
        }
        if not adjusted or record.network != self.network:
            return record
        return replace(record, measurements=record.measurements | adjusted, site=self.id)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Site:
        adjustments = {name: Adjustment(**each) for name, each in stored["adjustments"].items()}
        return cls(stored["network"], adjustments)

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT, "version": VERSION} | asdict(self)
        return json.dumps(content, indent=2).encode() + b"\n"


NO_SITE = Site("", {})


def load_site(path: Path, network: str) -> Site:
    """Refuses one that was fitted to other weights than `network`."""
    try:
        with path.open("rb") as file:
            stored = json.loads(file.read(MAX_FILE_BYTES))
        if stored["format"] == FORMAT and stored["version"] > VERSION:
            raise UsageError(f"{path} comes from a newer fetometry; upgrade to use it.")
        site = Site.from_json(stored)
        adjustments = site.adjustments.values()
        if not (adjustments and all(each.is_plausible for each in adjustments)):
            raise ValueError
    except OSError as error:
        raise UsageError(f"{path} cannot be opened ({error.strerror}); check the path.") from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UsageError(f"{path} is no site file; give the site.json of an audit.") from error
    if site.network != network:
        raise UsageError(f"{path} was fitted to another network; run the audit again.")
    return site

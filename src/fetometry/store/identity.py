"""Whose exam a file belongs to, without saying who she is."""

import hmac
import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from fetometry.scans.scan import Header, Patient

HASH_LENGTH = 32
_PLACEHOLDER = re.compile(
    r"anon[a-z_ ]*|unknown|none|null|n/?a|test|patient|removed|[0x*?_.-]+", re.I
)
_SHARED = "shared "


def is_placeholder(hashed_id: str) -> bool:
    """Whether it is an ID that anonymisers give to everyone, and that so links no visits."""
    return hashed_id.startswith(_SHARED)


class Owner(NamedTuple):
    """Files share an exam only if all of these are equal. Each is empty where a file gives none.

    `occasion` is the day and accession number of a visit that has no study UID.
    """

    patient_id: str = ""
    patient_name: str = ""
    study_uid: str = ""
    occasion: str = ""


@dataclass(frozen=True)
class Pseudonyms:
    """Keyed hashes of patients' IDs and names. Each store has its own key."""

    key: bytes

    def owner(self, patient: Patient, header: Header) -> Owner:
        occasion = " ".join(filter(None, (header.scan_date, header.accession)))
        return Owner(
            patient_id=self.of_id(patient.id),
            patient_name=self._hashed(_plain_name(patient.name)),
            study_uid=header.study_uid or "",
            occasion="" if header.study_uid else occasion,
        )

    def of_id(self, patient_id: str) -> str:
        mark = _SHARED if _PLACEHOLDER.fullmatch(patient_id.strip()) else ""
        return mark + self._hashed(patient_id.strip())

    def _hashed(self, text: str) -> str:
        if not text:
            return ""
        return hmac.digest(self.key, text.encode(errors="replace"), "sha256").hex()[:HASH_LENGTH]


def _plain_name(name: str) -> str:
    """Devices differ in letter case and in the empty parts that they pad a name with (PS3.5 6.2)."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(folded.replace("^", " ").replace("=", " ").split())

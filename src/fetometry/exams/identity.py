"""Telling one woman from another, by keyed hashes of what her files say of her."""

import hmac
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any

from fetometry.scans.scan import Patient

HASH_LENGTH = 32
# No woman's details are typed in more ways than this, and comparing them all would be slow.
MAX_SPELLINGS = 50
_PLACEHOLDER_ID = re.compile(
    r"anon[a-z_ ]*|unknown|none|null|n/?a|test|patient|removed|[0x*?_.-]+", re.IGNORECASE
)
_SHARED = "shared "
_SAME_SOUNDS = {"ph": "f", "ch": "k", "c": "k", "q": "k", "z": "s", "w": "v", "y": "i", "j": "i"}


@dataclass(frozen=True)
class Identity:
    """Keyed hashes, each empty where the files give none.

    `names` are the forms that her name may take, and `short_names` what it may be cut down to.
    """

    patient_id: str = ""
    issuer: str = ""
    birth_date: str = ""
    names: frozenset[str] = frozenset()
    short_names: frozenset[str] = frozenset()

    @classmethod
    def merged(cls, identities: Collection[Identity]) -> Identity:
        """Return all that several files say of one woman."""
        return cls(
            patient_id=max(each.patient_id for each in identities),
            issuer=max(each.issuer for each in identities),
            birth_date=max(each.birth_date for each in identities),
            names=frozenset().union(*(each.names for each in identities)),
            short_names=frozenset().union(*(each.short_names for each in identities)),
        )

    def may_be(self, other: Identity) -> bool:
        """Return whether nothing shows them to be two women."""
        if _differ(self.issuer, other.issuer) or _differ(self.birth_date, other.birth_date):
            return False
        if (self.birth_date and other.birth_date) or not (self.names and other.names):
            return True
        is_hers = self.names & (other.names | other.short_names)
        return bool(is_hers or other.names & self.short_names)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"names": sorted(self.names), "short_names": sorted(self.short_names)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Identity:
        sets: dict[str, Any] = {name: frozenset(stored[name]) for name in ("names", "short_names")}
        return cls(**stored | sets)


def _differ(one: str, other: str) -> bool:
    return bool(one and other and one != other)


def links_visits(hashed_id: str | None) -> bool:
    """Return False for no ID, and for one that anonymisers give to everyone."""
    return bool(hashed_id) and not str(hashed_id).startswith(_SHARED)


def women_among(identities: Iterable[Identity]) -> list[set[Identity]]:
    """Return the identities under one patient ID, grouped by woman, whatever their order.

    One that may be either of two women joins neither.
    """
    certain: dict[object, set[Identity]] = defaultdict(set)
    for each in identities:
        certain[(each.issuer, each.birth_date) if each.birth_date else each].add(each)
    if not 1 < len(certain) <= MAX_SPELLINGS:
        return list(certain.values())
    merged = [Identity.merged(group) for group in certain.values()]
    by_likeness: dict[tuple[bool, ...], set[Identity]] = defaultdict(set)
    for one, group in zip(merged, certain.values(), strict=True):
        by_likeness[tuple(map(one.may_be, merged))] |= group
    return list(by_likeness.values())


@dataclass(frozen=True)
class Pseudonyms:
    """Makes the keyed hashes. Each store has its own key."""

    key: bytes

    def identity(self, patient: Patient) -> Identity:
        names, short_names = _name_forms(patient.name)
        return Identity(
            patient_id=self.of_id(patient.id),
            issuer=self.hashed(patient.issuer.casefold()),
            birth_date=self.hashed(patient.birth_date),
            names=frozenset(map(self.hashed, names)),
            short_names=frozenset(map(self.hashed, short_names)),
        )

    def of_id(self, patient_id: str) -> str:
        mark = _SHARED if _PLACEHOLDER_ID.fullmatch(patient_id.strip()) else ""
        return mark + self.hashed(patient_id.strip())

    def hashed(self, text: str) -> str:
        if not text:
            return ""
        return hmac.digest(self.key, text.encode(errors="replace"), "sha256").hex()[:HASH_LENGTH]


def _name_forms(name: str) -> tuple[set[str], set[str]]:
    """Return the forms of a person's name (PS3.5 6.2), and its abbreviations.

    Two names share a form if they sound alike in either order, or have the same given name, as
    after a marriage. Digits must agree, since anonymisers number their patients.
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    as_typed = " ".join(folded.replace("^", " ").replace("=", " ").split())
    if not as_typed:
        return set(), set()
    spelling = next(filter(_words, folded.split("=")), "")
    family, separator, rest = spelling.replace(",", "^").partition("^")
    words = _words(spelling)
    given = _words(rest)[:1] if separator else words[1:][-1:]
    surname = _sound("".join(_words(family) if separator else words[:1]))
    digits = "".join(re.findall(r"\d", folded))

    def form(*parts: str) -> str:
        return "|".join([*sorted(parts), digits])

    if not given:
        return {as_typed, form(surname)}, set()
    first_name = given[0]
    forms = {as_typed, form(surname, _sound(first_name))}
    if separator and len(first_name) > 1:
        forms.add(form("given name", _sound(first_name)))
    return forms, {form(surname), form(surname, _sound(first_name[0]))}


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text)
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return re.findall(r"[^\W\d_]+", bare)


def _sound(word: str) -> str:
    """Return the first sound and the later consonants: what most misspellings leave alone."""
    sounds = re.sub("|".join(_SAME_SOUNDS), lambda match: _SAME_SOUNDS[match[0]], word)
    consonants = re.sub("[aeiouh]", "", sounds[1:])
    return re.sub(r"(.)\1+", r"\1", sounds[:1] + consonants)

"""Telling one woman from another, by keyed hashes of what her files say of her."""

import hmac
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from itertools import combinations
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
# Unicode does not decompose these into a letter and an accent.
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
)

type _Test = Callable[[Identity, Identity], bool]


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
        if not self.has_no_other_issuer_or_birth(other):
            return False
        if self.shares_birth_date(other) or not (self.names and other.names):
            return True
        is_abbreviated = self.names & other.short_names or other.names & self.short_names
        return self.shares_name(other) or bool(is_abbreviated)

    def has_no_other_issuer_or_birth(self, other: Identity) -> bool:
        return not (
            _differ(self.issuer, other.issuer) or _differ(self.birth_date, other.birth_date)
        )

    def shares_birth_date(self, other: Identity) -> bool:
        return bool(self.birth_date) and self.birth_date == other.birth_date

    def shares_name(self, other: Identity) -> bool:
        return bool(self.names & other.names)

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
    by_birth: dict[object, set[Identity]] = defaultdict(set)
    for each in identities:
        by_birth[(each.issuer, each.birth_date) if each.birth_date else each].add(each)
    groups = list(by_birth.values())
    if not 1 < len(groups) <= MAX_SPELLINGS:
        return groups
    # The surest evidence comes first, so that a vaguer exam cannot part those that it joins.
    groups = _joined(groups, Identity.shares_birth_date, Identity.has_no_other_issuer_or_birth)
    groups = _joined(groups, Identity.shares_name, Identity.has_no_other_issuer_or_birth)
    return _joined(groups, Identity.may_be, Identity.may_be)


def fits_two_women(identity: Identity, others: Collection[Identity]) -> bool:
    """Return whether it has no birth date, and could be either of two among `others`."""
    if identity.birth_date or len(others) > MAX_SPELLINGS:
        return False
    return not _all_agree([each for each in others if identity.may_be(each)], Identity.may_be)


def _joined(groups: list[set[Identity]], are_linked: _Test, agree: _Test) -> list[set[Identity]]:
    """Return the groups with the linked ones joined, but for any that would join two who disagree."""
    merged = list(map(Identity.merged, groups))
    neighbours = [
        {at for at, other in enumerate(merged) if are_linked(one, other) and agree(one, other)}
        for one in merged
    ]
    clear = {
        at for at, near in enumerate(neighbours) if _all_agree([merged[n] for n in near], agree)
    }
    components: list[set[int]] = []
    for at in clear:
        touched = [each for each in components if each & neighbours[at]]
        components = [each for each in components if each not in touched] + [{at}.union(*touched)]
    joined = [each for each in components if _all_agree([merged[at] for at in each], agree)]
    alone = set(range(len(groups))).difference(*joined)
    return [set().union(*(groups[at] for at in each)) for each in joined] + [
        groups[at] for at in alone
    ]


def _all_agree(identities: list[Identity], agree: _Test) -> bool:
    return all(agree(one, other) for one, other in combinations(identities, 2))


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
    digits = "".join(re.findall(r"\d", folded))

    def form(*parts: str) -> str:
        return "|".join([*sorted(parts), digits])

    forms = {as_typed}
    short_forms = set()
    for family_name, given_name in _readings(
        _words(family), _words(rest.partition("^")[0]), is_parted=bool(separator)
    ):
        surname = _sound(family_name)
        if not given_name:
            forms.add(form(surname))
            continue
        forms.add(form(surname, _sound(given_name)))
        short_forms |= {form(surname), form(surname, _sound(given_name[0]))}
        if separator and len(given_name) > 1:
            forms.add(form("given name", _sound(given_name)))
    return forms, short_forms


def _readings(family: list[str], given: list[str], *, is_parted: bool) -> set[tuple[str, str]]:
    """Return the family and given names that may be meant. A name typed whole is all in `family`."""
    if is_parted or len(family) < 2:
        return {("".join(family), "".join(each)) for each in (given, given[:1])}
    first, *middle, last = family
    return {(first, last), ("".join([*middle, last]), first), ("".join([first, *middle]), last)}


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text).translate(_PLAIN_LETTERS)
    bare = "".join(each for each in letters if not unicodedata.combining(each))
    return re.findall(r"[^\W\d_]+", bare)


def _sound(word: str) -> str:
    """Return the first sound and the later consonants: what most misspellings leave alone."""
    sounds = re.sub("|".join(_SAME_SOUNDS), lambda match: _SAME_SOUNDS[match[0]], word)
    consonants = re.sub("[aeiouh]", "", sounds[1:])
    return re.sub(r"(.)\1+", r"\1", sounds[:1] + consonants)

"""The letters that tell the fetuses of one pregnancy apart."""

import re

LETTERS = "ABCDEF"
_ROMAN = "i", "ii", "iii", "iv"
_LABEL = re.compile(r"(?:.*[\W_])?(?:fo?etus|twin|triplet|baby|f|t)?(?:([a-f])|0?([1-6])|(i+|iv))")


def letter_of(label: str) -> str | None:
    """Return the letter that a scanner's or a user's label stands for, if any.

    >>> [letter_of(each) for each in ("b", "2", "Twin II", "F2", "P-17/B", "left", "20412")]
    ['B', 'B', 'B', 'B', 'B', None, None]
    """
    # A spreadsheet saves the number 2 as 2.0 where its column has an empty cell.
    match = _LABEL.fullmatch(label.strip().casefold().removesuffix(".0")[-64:])
    if match is None:
        return None
    letter, digit, roman = match.groups()
    if roman:
        return LETTERS[_ROMAN.index(roman)] if roman in _ROMAN else None
    return letter.upper() if letter else LETTERS[int(digit) - 1]

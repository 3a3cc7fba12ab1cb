"""What free text says of twins. No attribute of an image counts fetuses."""

import re
from collections.abc import Iterable
from enum import IntEnum

_NAMES = (
    r"\b(twins?[a-d]?|triplets?|quadruplets?|[dmt] ?c ?[dmt] ?a|(di|mono|mo) (di|mono|mo)"
    r"|(di|mono|tri) ?(chorionic|amniotic)|multi(ple)? ?(fo?etal|fo?etus(es)?|gest\w*|preg\w*)"
    r"|(fo?etus|baby) ([b-d]|[2-4](?! (ch\w*|vessel\w*|vv?|d)\b))|([2-4]|two|three) fo?etuses)\b(?! ?\d)"
    r"|\b(twins?|triplets?)\b|\w*(g[eé]mel|gemini|jumea|zwilling|mehrling|tweeling)\w*"
)
_TWINS = re.compile(_NAMES)
# Only at a clause's end: "no twin discordance" and "previous twin scan" are said of twins.
_DENIED = re.compile(
    rf"\b((no|not) twins?|(previous|prior|family history of)( (?:{_NAMES}))+)( pregnancy)? ?$"
)
# These come just before the name: "twins r/o TTTS" asks about something else.
_ASKED = re.compile(r"\b(r o|rule out|exclude|query|possible|suspected) $")


class Mention(IntEnum):
    NONE = 0
    ASKED = 1
    STATED = 2


def mention_of_twins(texts: Iterable[str]) -> Mention:
    """Return the strongest in any clause. Where the words are unclear, twins count as stated."""
    clauses = (clause for text in texts for clause in re.split(r"[,;.\n]\s|[,;\n]", text))
    return max(map(_mention, filter(None, clauses)), default=Mention.NONE)


def _mention(clause: str) -> Mention:
    plain = _DENIED.sub("", words(re.sub(r"\?\s*(?=\w)", " query ", clause)))
    twins = _TWINS.search(plain)
    if twins is None:
        return Mention.NONE
    ends_in_question = clause.rstrip().endswith("?") and not plain[twins.end() :].strip()
    is_asked = ends_in_question or _ASKED.search(plain[: twins.start()])
    return Mention.ASKED if is_asked else Mention.STATED


def words(free_text: str) -> str:
    """In lower case, with one space wherever punctuation, a capital or a digit parted two words."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z\d])|(?<=[A-Z])(?=[A-Z][a-z]|\d)", " ", free_text)
    return re.sub(r"[^\w;]+|_+", " ", parted).casefold()

"""Which of the classes and transfer syntaxes that a sender proposes are accepted."""

from collections import defaultdict

from pydicom.uid import UID
from pynetdicom.presentation import PresentationContext, build_context
from pynetdicom.service_class import StorageServiceClass
from pynetdicom.sop_class import Verification, uid_to_service_class  # type: ignore[attr-defined]

from fetometry.scans.dicom import DECODABLE_SYNTAXES


def is_storage(kind: UID) -> bool:
    """Whether it is a class of stored objects. Any that is private or unknown is taken for one."""
    if not kind.keyword or issubclass(uid_to_service_class(kind), StorageServiceClass):
        return True
    # pynetdicom knows no retired class.
    return "Storage" in kind.name and "Commitment" not in kind.name


def contexts_for(proposed: list[PresentationContext]) -> list[PresentationContext]:
    """Return every proposed class that we take, with its syntaxes from the most wanted down.

    Those that we can decode come first, in the sender's own order. Any other is taken too, since
    a refusal would stall the sender's queue.
    """
    syntaxes: dict[UID, list[UID]] = defaultdict(list)
    for context in proposed:
        kind = context.abstract_syntax
        if kind and (kind == Verification or is_storage(kind)):
            syntaxes[kind] += context.transfer_syntax
    return [
        build_context(kind, [*sorted(offered, key=lambda each: each not in DECODABLE_SYNTAXES)])
        for kind, offered in syntaxes.items()
    ]

"""Giving one run's files, and stored images, what manifests say of them.

A row that has found its file is that image's alone. Rows for several files, and rows whose file has
not come, are remembered for new files.
"""

import logging
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from fetometry.biometry.cine import digests_of
from fetometry.biometry.record import Status
from fetometry.errors import UnreadableError
from fetometry.exams.facts import exam_code
from fetometry.files import file_state
from fetometry.pipeline.manifest import (
    SCALE_SOURCE,
    Fit,
    Manifest,
    remembered_manifest,
    scale_in,
    stored_key,
    stored_row,
)
from fetometry.scans.reader import read_frames
from fetometry.scans.scan import Scale
from fetometry.store.filing import Filing
from fetometry.store.folders import is_still_there
from fetometry.store.images import MeasuredFile, StoredImage, path_of_row, place_of
from fetometry.store.listings import PARTICIPANT, Listing
from fetometry.store.manifest_rows import Giving
from fetometry.store.participants import Participants, visit_of
from fetometry.store.store import Store
from fetometry.tables.matching import RowKey
from fetometry.tables.reading import MAX_NAMED, first_few

_UNUSED = "rows that fit no file yet"
_UNCLEAR = "rows that fit several files or folders, and are not used without longer paths"
_UNLISTED = "files that have no row, and so are grouped by their folder or study"
_GONE = "files that have gone or changed, and so keep their earlier scale"
_DISAGREEING = (
    "exams whose rows differ in a date or CRL, which is then not used; give each its participant"
)

logger = logging.getLogger(__name__)


class _Offer(NamedTuple):
    """A manifest, and the rows of it that fit each path of a file that is not stored yet."""

    manifest: Manifest
    turn: int
    fits: dict[str, list[Fit]]


class _Seen(NamedTuple):
    study_uid: str
    patient_id: str


class Cohort:
    """For one run. `manifest` is the one that it was given, if any."""

    def __init__(self, store: Store, filing: Filing, manifest: Manifest | None) -> None:
        self._store = store
        self._filing = filing
        self._manifest = manifest
        self._participants = Participants(store.database, store.pseudonyms)
        self._given: _Offer | None = None
        self._remembered: list[_Offer] = []
        self._used: set[RowKey | None] = set()
        self._unclear: set[RowKey] = set()
        self._described: set[int] = set()
        self._unlisted: set[str] = set()
        self._rescaled: list[StoredImage] = []

    def begin(self, paths: list[str], root: str) -> list[Scale | None]:
        """Take the manifest in for the images that are stored, and return the scale of each input."""
        store = self._store
        states = list(map(file_state, paths))
        with store.database.reading():
            images = list(map(store.images.unchanged_at, paths, states, strict=True))
        new = [path for path, image in zip(paths, images, strict=True) if image is None]
        if self._manifest:
            self._give(self._manifest, paths, images, root)
        for giving, rows in store.manifest_rows.by_giving().items() if new else ():
            if not self._given or giving.turn != self._given.turn:
                self._remembered.append(self._offer_of(giving, rows, new))
        with store.database.reading():
            stored = {image: store.listings.get(image) for image in images if image}
        return [
            scale_in(stored[image] if image else self._expected(path))
            for path, image in zip(paths, images, strict=True)
        ]

    def _give(
        self, manifest: Manifest, paths: list[str], images: list[int | None], root: str
    ) -> None:
        store = self._store
        fits = manifest.fits_by_path(paths, root)
        self._unclear = manifest.unclear
        with store.database.writing():
            self._given = _Offer(
                manifest, store.statements.next_turn(), dict(zip(paths, fits, strict=True))
            )
            of_inputs = {image: own for image, own in zip(images, fits, strict=True) if image}
            of_others = self._fits_of_others(self._given, root)
            owned = self._describe(self._given, of_inputs, of_others)
            pinned = _pinned([*fits, *of_others.values()])
            giving = Giving(self._given.turn, manifest.source, manifest.table.folder, root)
            for key in manifest.rows if store.manifest_rows.are_any() else ():
                store.manifest_rows.remove(stored_key(key))
            for key, row in manifest.rows.items():
                if key not in owned and key not in self._unclear:
                    kept = stored_key(pinned.get(key, key))
                    store.manifest_rows.keep(
                        giving, kept, row.values.get(PARTICIPANT, ""), stored_row(row)
                    )

    def _fits_of_others(self, given: _Offer, root: str) -> dict[int, list[Fit]]:
        """Return the rows that fit each stored image which is no input. The inputs have first choice."""
        places = {
            image: path for image, path in self._store.images.places() if path not in given.fits
        }
        if not places:
            return {}
        taken = {fit.key for own in given.fits.values() for fit in own if fit.is_files_own}
        rest = given.manifest.without(taken | self._unclear, _pinned(given.fits.values()))
        fits = rest.fits_by_path(list(places.values()), root)
        self._unclear |= rest.unclear
        of_others = {}
        for (image, path), own in zip(places.items(), fits, strict=True):
            # Another batch of files may have the same names, and a manifest of its own.
            is_outside = own and given.fits and not path.startswith(os.path.join(root, ""))
            earlier = self._store.listings.get(image) if is_outside else None
            if earlier and earlier.source not in ("", given.manifest.source):
                own = []
            if own or given.manifest.names_studies:
                of_others[image] = own
        return of_others

    def _describe(
        self, given: _Offer, of_inputs: dict[int, list[Fit]], of_others: dict[int, list[Fit]]
    ) -> set[RowKey]:
        """List stored images and regroup them. Return the rows that are now one image's alone."""
        owned: set[RowKey] = set()
        changed = {}
        for number, by_path in (of_inputs | of_others).items():
            image = self._store.images.get(number)
            if image is None:
                continue
            fits = given.manifest.with_study(by_path, image.header)
            listing = given.manifest.listing(fits, given.turn)
            if listing is None:
                self._unlisted.update([image.path] if number in of_inputs else [])
                continue
            self._used.update(fit.key for fit in fits)
            self._described.add(number)
            if not any(record.status == Status.FAILED for record in image.records):
                owned.update(fit.key for fit in fits if fit.is_files_own)
            earlier = self._store.listings.get(number)
            if earlier is None or (listing, list(listing.cells)) != (earlier, list(earlier.cells)):
                self._put(number, image, listing, earlier)
                changed[number] = _Seen(image.header.study_uid or "", image.identity.patient_id)
            if number in of_others and _has_another_scale(image, listing):
                self._rescaled.append(image)
        self._regroup(changed)
        return owned

    def _put(
        self,
        number: int,
        image: StoredImage | MeasuredFile,
        listing: Listing,
        earlier: Listing | None,
    ) -> None:
        visit = visit_of(listing, image.header, image.path)
        self._store.listings.put(
            number, listing, visit=visit, study_uid=image.header.study_uid or ""
        )
        # A row that is only repeated must not undo a reviewer.
        if listing.fetus != (earlier and earlier.fetus):
            for record in image.records:
                self._store.assignments.assign(record, listing.fetus)

    def _regroup(self, images: dict[int, _Seen]) -> None:
        participants = self._participants
        named = participants.named_by(images)
        self._filing.send_home(participants.strays_among(images))
        heirs = participants.share_within_studies(images.values())
        named += participants.named_by(heirs)
        self._filing.send_home(participants.strays_among(heirs))
        participants.regroup(list(dict.fromkeys(named)))

    def _offer_of(self, giving: Giving, rows: dict[str, object], paths: list[str]) -> _Offer:
        manifest = remembered_manifest(rows, giving.source, giving.folder)
        fits = manifest.fits_by_path(paths, giving.root)
        folders = {fit.folder for own in fits for fit in own if fit.folder}
        with self._store.database.reading():
            held = {folder: self._store.listings.images_below(folder) for folder in folders}
        # A folder that has been emptied and filled again holds the next woman's files.
        reused = {
            folder
            for folder, images in held.items()
            if images and not any(map(is_still_there, images))
        }
        kept = ([fit for fit in own if fit.folder not in reused] for own in fits)
        return _Offer(manifest, giving.turn, dict(zip(paths, kept, strict=True)))

    def _expected(self, path: str) -> Listing | None:
        """Return what a file that is not stored will be listed with, as far as its scale goes."""
        if self._given and self._given.fits[path]:
            return self._given.manifest.listing(self._given.fits[path], 0)
        if self._store.listings.give_a_scale_to(os.path.basename(path)):
            try:
                digest = " ".join(digests_of(read_frames(path)).values())
            except UnreadableError:
                return None
            if earlier := self._of_copy(digest, path, place_of(path)[1]):
                return earlier
        listings = (offer.manifest.listing(offer.fits[path], 0) for offer in self._remembered)
        return next(filter(None, listings), None)

    def _of_copy(self, digest: str, path: str, known_as: bytes) -> Listing | None:
        """Return the listing of the same image as it was stored, here or in the likest place."""
        by_likeness: dict[int, list[Listing]] = defaultdict(list)
        for row in self._store.listings.of_copies(digest, path, known_as):
            # Every patient's folder may have the same blank screen.
            if row["shows_ultrasound"] or path_of_row(row) == path or not is_still_there(row):
                by_likeness[_shared_ending(row, path)].append(Listing.of(row))
        first, *others = by_likeness[max(by_likeness)] if by_likeness else [None]
        return (
            first
            if first and not first.is_inherited and all(each == first for each in others)
            else None
        )

    def file(self, files: list[MeasuredFile]) -> list[int]:
        """Store them, each listed one in its participant's exam, and return their images' ids."""
        earlier = [self._of_copy(file.digest, file.path, file.known_as[0]) for file in files]
        chosen = list(map(self._listing, files, earlier, strict=True))
        exams = [
            self._participants.exam_for(listing, file) if listing and listing.participant else None
            for file, (listing, _) in zip(files, chosen, strict=True)
        ]
        images = self._filing.file(files, exams)
        for image, file, (listing, is_given), before in zip(
            images, files, chosen, earlier, strict=True
        ):
            if listing:
                self._put(image, file, listing, before)
            else:
                self._store.listings.remove(image)
                self._unlisted.add(file.path)
            if is_given:
                self._described.add(image)
        seen = (_Seen(file.header.study_uid or "", file.identity.patient_id) for file in files)
        self._regroup(dict(zip(images, seen, strict=True)))
        return images

    def _listing(self, file: MeasuredFile, earlier: Listing | None) -> tuple[Listing | None, bool]:
        """Return a file's listing, and whether it is from the manifest that this run was given."""
        if self._given and (listing := self._take(self._given, file)):
            return listing, True
        offered = (self._take(offer, file) for offer in self._remembered if file.path in offer.fits)
        return earlier or next(filter(None, offered), None), False

    def _take(self, offer: _Offer, file: MeasuredFile) -> Listing | None:
        fits = offer.manifest.with_study(offer.fits[file.path], file.header)
        for fit in fits:
            if offer is self._given:
                self._used.add(fit.key)
            # A file that failed is tried again, and must find its row then.
            if fit.is_files_own and file.digest:
                self._store.manifest_rows.remove(stored_key(fit.key))
        return offer.manifest.listing(fits, offer.turn)

    def end(self) -> list[str]:
        """Make the manifest's dates the last word, and say what did not fit.

        Returns the paths of stored images that are no inputs, and must be measured at a new scale.
        """
        store = self._store
        with store.database.writing():
            exams = store.images.exams_of(self._described)
            if self._given:
                self._restate(exams, self._given.turn)
            disagreeing = [exam_code(exam) for exam in exams if store.listings.disagree(exam)]
            unlisted = [
                path
                for path in sorted(self._unlisted)
                if not any(store.listings.get(row["id"]) for row in store.images.at(path))
            ]
        name = self._manifest.table.name if self._manifest else "The manifest"
        if self._manifest:
            rows = [row for row in self._manifest.table.rows if row.key not in self._used]
            _say(name, _UNUSED, [row.number for row in rows if row.key not in self._unclear])
            _say(name, _UNCLEAR, [row.number for row in rows if row.key in self._unclear])
        _say(name, _UNLISTED, unlisted)
        _say(name, _DISAGREEING, disagreeing)
        for doubt, participants in self._participants.doubts.items():
            _say(name, f"participants who {doubt}", sorted(participants))
        present = [image.path for image in self._rescaled if image.state == file_state(image.path)]
        _say(name, _GONE, sorted({image.path for image in self._rescaled}.difference(present)))
        return present

    def _restate(self, exams: list[int], turn: int) -> None:
        """Of two statements the later stands, so a repeat counts only where another has come between."""
        store = self._store
        for link in {str(store.exams.link(exam)) for exam in exams}:
            hers = store.exams.linked(link)
            listings = {
                image: each for exam in hers for image, each in store.listings.of_exam(exam).items()
            }
            said = [
                *store.statements.of_patient(link),
                *(each for exam in hers for each in store.exams.statements(exam)),
            ]
            latest = max((each.turn for each in said), default=0)
            dated = [
                image for image, each in listings.items() if image in self._described and each.dates
            ]
            if any(listings[image].turn < latest for image in dated):
                store.listings.restate(dated, turn)


def _pinned(fits: Iterable[list[Fit]]) -> dict[RowKey, RowKey]:
    return {fit.key: fit.pinned_key for own in fits for fit in own if fit.folder}


def _say(manifest: str, what: str, items: Sequence[object]) -> None:
    if items:
        texts = list(map(str, items))
        logger.warning("%s: %s (%d): %s.", manifest, what, len(items), first_few(texts))
        logger.debug("%s", ", ".join(texts[MAX_NAMED:]))


def _has_another_scale(image: StoredImage, listing: Listing) -> bool:
    """Whether it was measured with another scale than it would be now."""
    return any(
        record.scale.source != "dicom-region"
        and (listing.mm_per_px or record.scale.source == SCALE_SOURCE)
        and (record.scale.mm_per_px or [None])[0] != listing.mm_per_px
        for record in image.records
        if record.digest
    )


def _shared_ending(row: sqlite3.Row, path: str) -> int:
    """Return how many of their last folders the stored path and this one share."""
    pairs = zip(*(reversed(each.split(os.sep)) for each in (path_of_row(row), path)), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))

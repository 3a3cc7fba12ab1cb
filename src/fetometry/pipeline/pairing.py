"""Pairing images with their masks, by name without the extension."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.files import is_present
from fetometry.labels.polygons import CocoImage, entries_in
from fetometry.labels.sources import label_stem, tool_extension
from fetometry.pipeline.inputs import Inputs, find_inputs
from fetometry.pipeline.output_names import split_frame
from fetometry.tables.reading import comparable

# HC18's masks and Roboflow's lie beside their images, with these after the image's name.
_MASK_ENDING = re.compile(r"_(annotation|mask)$")
type LabelFile = Path | CocoImage


@dataclass(frozen=True)
class Pair:
    image: LabelFile
    mask: LabelFile
    frame: int = 0


@dataclass(frozen=True)
class _Entry:
    """`relative` is its name below the folder that was given."""

    source: LabelFile
    relative: str

    @property
    def stem(self) -> str:
        return comparable(label_stem(self.relative))

    @property
    def bare_stem(self) -> str:
        return _MASK_ENDING.sub("", self.stem)


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    lone_images: list[str]
    lone_masks: list[str]


def pair_with_masks(images: Path, masks: Path, *, both_are_labels: bool = False) -> Pairing:
    """Sub-folders count where both sides have them. `NAME_mask` and `NAME_Annotation` are of `NAME`."""
    for path in (images, masks):
        if not is_present(str(path)):
            raise UsageError(f"{path} does not exist; check the path.")
    mask_entries = _labels_in(masks)
    image_entries = _labels_in(images) if both_are_labels else _pictures_in(images)
    if images.is_file() and masks.is_file() and len(image_entries) == len(mask_entries) == 1:
        return Pairing([Pair(image_entries[0].source, mask_entries[0].source)], [], [])
    is_annotated = any(entry.stem != entry.bare_stem for entry in mask_entries)
    if images.resolve() != masks.resolve() or is_annotated:
        taken = {_place(entry.source) for entry in mask_entries}
        image_entries = [entry for entry in image_entries if _place(entry.source) not in taken]
    pairing = _paired(image_entries, mask_entries)
    if not pairing.pairs:
        raise UsageError(
            f"No file in {masks} has the name of one in {images}; name each mask after its image."
        )
    return pairing


def _place(source: LabelFile) -> object:
    return source.absolute() if isinstance(source, Path) else source


def _pictures_in(path: Path) -> list[_Entry]:
    return [_Entry(Path(item.file), item.relative) for item in find_inputs([path])]


def _labels_in(path: Path) -> list[_Entry]:
    """Where label files lie beside the images, the other pictures give way."""
    entries = []
    for item in Inputs([path], is_wanted=lambda file: tool_extension(file) is not None):
        file = Path(item.file)
        if extension := tool_extension(file.name):
            for found in entries_in(file) if extension == ".json" else [file]:
                name = found.file_name if isinstance(found, CocoImage) else item.relative
                entries.append(_Entry(found, name))
    entries = entries or _pictures_in(path)
    marked = [entry for entry in entries if entry.stem != entry.bare_stem]
    stems = {entry.stem for entry in entries}
    return marked if any(entry.bare_stem in stems for entry in marked) else entries


def _paired(images: list[_Entry], masks: list[_Entry]) -> Pairing:
    by_path = defaultdict(list)
    by_name = defaultdict(list)
    for entry in images:
        for key in {entry.stem, comparable(entry.relative)}:
            by_path[key].append(entry.source)
            by_name[key.rsplit("/")[-1]].append(entry.source)
    pairs: dict[tuple[LabelFile, int], Pair] = {}
    lone_masks = []
    for mask in masks:
        stem = mask.stem if mask.stem in by_path else mask.bare_stem
        frame = 0
        if stem not in by_path:
            stem, frame = split_frame(stem)
        # Two different sub-folders are two different exams, whatever their files are called.
        keys = (by_path.get(stem), by_name.get(stem), by_path.get(stem.rsplit("/")[-1]))
        matches = next(filter(None, keys), [])
        if len(matches) > 1:
            raise UsageError(f"{mask.source} fits both {matches[0]} and {matches[1]}; rename one.")
        if not matches:
            lone_masks.append(str(mask.source))
            continue
        pair = Pair(matches[0], mask.source, frame)
        if (earlier := pairs.setdefault((pair.image, frame), pair)) != pair:
            raise UsageError(
                f"{pair.image} has two masks, {earlier.mask} and {pair.mask}; remove one."
            )
    paired = {image for image, _ in pairs}
    lone_images = [str(entry.source) for entry in images if entry.source not in paired]
    return Pairing(list(pairs.values()), lone_images, lone_masks)

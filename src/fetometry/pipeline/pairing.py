"""Pairing images with their masks, by name without the extension."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.pipeline.inputs import Input, find_inputs
from fetometry.pipeline.output_names import split_frame
from fetometry.scans.reader import without_extension
from fetometry.tables import comparable

ANNOTATION = "_annotation"


@dataclass(frozen=True)
class Pair:
    image: Path
    mask: Path
    frame: int = 0


@dataclass(frozen=True)
class Pairing:
    pairs: list[Pair]
    lone_images: list[str]
    lone_masks: list[str]


def pair_with_masks(images: Path, masks: Path) -> Pairing:
    """Sub-folders count where both sides have them. HC18's `NAME_Annotation` is the mask of `NAME`."""
    for path in (images, masks):
        if not path.exists():
            raise UsageError(f"{path} does not exist; check the path.")
    if images.is_file() and masks.is_file():
        return Pairing([Pair(images, masks)], [], [])
    mask_files = list(find_inputs([masks]))
    mask_files = [item for item in mask_files if _is_annotation(item)] or mask_files
    image_files = list(find_inputs([images]))
    if images.resolve() != masks.resolve() or _is_annotation(mask_files[0]):
        taken = {item.absolute for item in mask_files}
        image_files = [item for item in image_files if item.absolute not in taken]
    by_path = defaultdict(list)
    by_name = defaultdict(list)
    for item in image_files:
        for key in {_stem(item), comparable(item.relative)}:
            by_path[key].append(item)
            by_name[key.rsplit("/")[-1]].append(item)
    pairs: dict[tuple[str, int], Pair] = {}
    lone_masks = []
    for mask in mask_files:
        stem = _stem(mask).removesuffix(ANNOTATION)
        frame = 0
        if stem not in by_path:
            stem, frame = split_frame(stem)
        # Two different sub-folders are two different exams, whatever their files are called.
        keys = (by_path.get(stem), by_name.get(stem), by_path.get(stem.rsplit("/")[-1]))
        matches = next(filter(None, keys), [])
        if len(matches) > 1:
            raise UsageError(
                f"{mask.file} fits both {matches[0].file} and {matches[1].file}; rename one."
            )
        if not matches:
            lone_masks.append(mask.file)
            continue
        pair = Pair(Path(matches[0].file), Path(mask.file), frame)
        if (earlier := pairs.setdefault((matches[0].file, frame), pair)) != pair:
            raise UsageError(
                f"{pair.image} has two masks, {earlier.mask} and {pair.mask}; remove one."
            )
    if not pairs:
        raise UsageError(
            f"No file in {masks} has the name of one in {images}; name each mask after its image."
        )
    paired = {file for file, _ in pairs}
    return Pairing(
        list(pairs.values()),
        [item.file for item in image_files if item.file not in paired],
        lone_masks,
    )


def _stem(item: Input) -> str:
    return comparable(without_extension(item.relative))


def _is_annotation(item: Input) -> bool:
    return _stem(item).endswith(ANNOTATION)

"""Training on scans and their labels, and the pictures that show what was learnt from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from fetometry.errors import UsageError
from fetometry.export.label_preview import PREVIEWED_IMAGES, draw_preview
from fetometry.export.pictures import save_png
from fetometry.export.sheet import SHEET_PARTITIONS, draw_sheet
from fetometry.labels.drawing import Drawing
from fetometry.labels.legend import legend_of, read_labels, survey, written_names
from fetometry.labels.meaning import Reading
from fetometry.labels.sources import LabelSource, read_drawing
from fetometry.labels.values import require_same_size
from fetometry.learning.examples import Example
from fetometry.learning.model import Graph, Model
from fetometry.learning.training import Fitted, fit_model
from fetometry.pipeline.pairing import Pair, pair_with_masks
from fetometry.scans.reader import Source, read
from fetometry.segmentation.features import Features, Partition


@dataclass(frozen=True)
class Labelled:
    scan: Source
    labels: LabelSource
    frame: int = 0

    @classmethod
    def of(cls, pair: Pair) -> Labelled:
        assert isinstance(pair.image, Path)
        return cls(pair.image, pair.mask, pair.frame)


class TrainingSet:
    """The labels are read once to find their classes, and again one at a time to learn from."""

    def __init__(
        self, items: list[Labelled], *, names: Sequence[str] = (), reading: Reading | None = None
    ) -> None:
        self._items = items
        surveys = [survey(drawing, reading) for drawing in self._drawings()]
        names = names or written_names(surveys, reading)
        self._legend = legend_of(surveys, names=names, reading=reading)

    def _drawings(self) -> Iterator[Drawing]:
        for number, item in enumerate(self._items, 1):
            yield read_drawing(item.labels, f"mask {number}")

    def _examples(self) -> Iterator[Example]:
        for item, drawing in zip(self._items, self._drawings(), strict=True):
            scan = read(item.scan, frame=item.frame)
            yield Example(drawing.name, scan, self._legend.labels(drawing, scan.pixels.shape))

    def fit(self, features: Features, partition: Partition, graph: Graph) -> Fitted:
        return fit_model(
            self._examples(),
            len(self._items),
            self._legend.classes,
            features=features,
            partition=partition,
            graph=graph,
        )

    def sheet_models(self) -> list[Model]:
        """The paper's method, on each partition of its Fig. 4."""
        return [self.fit("wavelet", partition, "loopy").model for partition in SHEET_PARTITIONS]

    def save_preview(self, path: Path) -> None:
        examples = list(islice(self._examples(), PREVIEWED_IMAGES))
        save_png(path, draw_preview(examples, self._legend.classes))


def preview_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.labels.png")


def save_sheet(
    images: Path, masks: Path, scan_file: Path, truth_file: Path | None, output: Path
) -> None:
    sources = [file.resolve() for file in (scan_file, truth_file) if file]
    if output.suffix.lower() != ".png" or output.resolve() in sources:
        raise UsageError(f"{output} will not do for the sheet; name a new .png file.")
    scan = read(scan_file)
    truth = read_labels(truth_file) > 0 if truth_file else None
    if truth is not None:
        require_same_size(str(truth_file), truth, "its scan", scan.pixels)
    taught = TrainingSet(list(map(Labelled.of, pair_with_masks(images, masks).pairs)))
    save_png(output, draw_sheet(scan, taught.sheet_models(), truth=truth))

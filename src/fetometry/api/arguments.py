"""From what callers pass to what the pipeline takes. A wrong type is a UsageError."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fetometry.anatomy.views import View
from fetometry.biometry.measurer import Measurer
from fetometry.biometry.site import NO_SITE, Site, load_site
from fetometry.errors import UsageError
from fetometry.files import PathLike, path_of
from fetometry.networks.network import bundled_network
from fetometry.pipeline.inputs import Inputs, find_inputs
from fetometry.scans.reader import is_in_memory
from fetometry.store import layout
from fetometry.tables.reading import TableInMemory

# A run with no model and no report starts sooner without these.
if TYPE_CHECKING:
    from fetometry.formulas.own_charts import ChartChoice
    from fetometry.learning.model import Model
    from fetometry.pipeline.manifest import Manifest

type ModelSource = Model | PathLike
# A table's path, a pandas or Polars DataFrame, or a dict for each row.
type ManifestSource = PathLike | Iterable[Any]
type Paths = PathLike | Iterable[PathLike]


def is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def listed(given: Any) -> list[Any]:
    """Several sources as a list, or one as a list of one."""
    is_one = is_path(given) or is_in_memory(given) or isinstance(given, bytes | Mapping)
    return list(given) if isinstance(given, Iterable) and not is_one else [given]


def optional_path(given: PathLike | None) -> Path | None:
    return None if given is None else path_of(given)


def inputs_in(
    paths: Paths,
    mm_per_px: float | None = None,
    scale_table: PathLike | None = None,
    ruler: float | None = None,
    manifest: ManifestSource | None = None,
) -> Inputs:
    given = [path_of(path) for path in listed(paths)]
    if not given:
        raise UsageError("No input was given; name a file or a folder.")
    read = manifest_in(manifest)
    found = find_inputs(
        given, mm_per_px=mm_per_px, scale_table=optional_path(scale_table), ruler=ruler
    )
    found.manifest = read
    return found


def manifest_in(source: Any) -> Manifest | None:
    if source is None:
        return None
    from fetometry.pipeline.manifest import Manifest

    if is_path(source):
        return Manifest.read(path_of(source))
    if hasattr(source, "to_dicts"):
        records = source.to_dicts()
    elif hasattr(source, "to_dict"):
        if not source.columns.is_unique:
            raise UsageError("The manifest has two columns of one name; rename one.")
        has_named_index = any(source.index.names) and set(source.index.names).isdisjoint(
            source.columns
        )
        records = (source.reset_index() if has_named_index else source).to_dict("records")
    else:
        records = list(source) if isinstance(source, Iterable) else [source]
    if not all(isinstance(record, Mapping) for record in records):
        raise UsageError(
            "That is no manifest; give a table's path, a DataFrame or a list of dicts."
        )
    return Manifest.read(TableInMemory("The manifest", records))


def results_folder(output: PathLike) -> Path:
    """Return the folder for a call that takes nothing in, and so must not start a new one."""
    folder = path_of(output)
    if not any((folder / name).exists() for name in (layout.DATABASE, layout.RESULTS_JSONL)):
        raise UsageError(f"{folder} holds no results of fetometry's; check the path.")
    return folder


def loaded(model: ModelSource | None) -> Model | None:
    if model is None:
        return None
    from fetometry.learning.model import Model
    from fetometry.learning.model_file import load_model

    return model if isinstance(model, Model) else load_model(model)


def model_name(model: ModelSource | None) -> str:
    return "bundled" if model is None else str(model) if is_path(model) else "trained"


def measurer_for(view: str | None, model: ModelSource | None) -> Measurer:
    if view is not None and not (isinstance(view, str) and view in list(View)):
        raise UsageError(f"'{view}' is no view; use head, abdomen or femur.")
    return Measurer(None if view is None else View(view), loaded(model), model_name(model))


def site_in(path: PathLike | None, model: ModelSource | None = None) -> Site:
    if path is None:
        return NO_SITE
    if model is not None:
        raise UsageError("A site file fits the bundled network; give --site or --model, not both.")
    return load_site(path_of(path), bundled_network().id)


def charts_in(charts: PathLike | None) -> ChartChoice | None:
    """Return the published set of this name, or the charts in the table at this path."""
    from fetometry.formulas.published_charts import CHART_SETS
    from fetometry.pipeline.chart_table import read_charts

    if charts is None:
        return None
    if isinstance(charts, str) and charts.casefold() in CHART_SETS:
        return charts.casefold()
    if not path_of(charts).is_file():
        raise UsageError(f"'{charts}' is no set of charts; use {', '.join(CHART_SETS)} or a table.")
    return read_charts(path_of(charts))


def run_options(
    command: str,
    inputs: Paths | None,
    mm_per_px: float | None,
    scale_table: PathLike | None,
    **others: object,
) -> dict[str, object]:
    """For the results folder's record of its last run."""
    scale = {"mm_per_px": mm_per_px, "scale_table": optional_path(scale_table)}
    # A manifest's rows name patients.
    if not (others.get("manifest") is None or is_path(others["manifest"])):
        others["manifest"] = "in memory"
    return {"command": command, "inputs": inputs} | scale | others

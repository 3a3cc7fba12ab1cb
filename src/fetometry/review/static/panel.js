// The side panel of Check: this scan's state, values, view and scale.
import { structuresIn } from "./catalogue.js";
import { byId, element, say } from "./shared.js";

const SOURCES = {
  "dicom-region": "from the DICOM region",
  "dicom-pixel-spacing": "from DICOM PixelSpacing",
  "scale-table": "from the scale table",
  "mm-per-px": "from --mm-per-px",
  manifest: "from the manifest",
  ruler: "from the picture's ruler",
  "reviewer-ruler": "set on the ruler",
};
const BADGES = {
  measured: "Automatic, not yet checked",
  declined: "Declined",
  failed: "Not readable",
  unsaved: "Editing…",
  edited: "Edited, not yet accepted",
  reopened: "Scale changed; check again",
};

function valueRow(name, { value, low, high, unit }, automatic) {
  let note = low === null ? "" : `95%: ${low.toFixed(1)}–${high.toFixed(1)}`;
  if (automatic && automatic.value !== value) note = `automatic ${automatic.value.toFixed(1)} ${automatic.unit}`;
  const figure = element("b", "", `${value.toFixed(1)} ${unit}`);
  return element("div", "value", element("span", "", name), figure, element("span", "muted", note));
}

function stateOf({ detail, isUnsaved }) {
  if (isUnsaved) return "unsaved";
  if (detail.row.is_edited) return "edited";
  return detail.row.review ?? (detail.is_reopened ? "reopened" : detail.row.status);
}

export function drawPanel(sheet, { structure, frame, hasRulerLine }) {
  const { detail, draft } = sheet;
  const { record, objection } = sheet.figures;
  const state = stateOf(sheet);
  byId("badge").className = `badge ${state}`;
  byId("badge").textContent = BADGES[state] ?? `Reviewed: ${state}`;
  byId("withdraw").hidden = !detail.has_decision;
  say("reason", objection ?? (draft.doubt ? `Doubtful: only a guess. ${draft.doubt}` : record.reason));
  const rows = Object.entries(record.measurements).map(([name, m]) => valueRow(name, m, record.automatic?.[name]));
  byId("values").replaceChildren(...rows);
  byId("values").classList.toggle("elsewhere", frame !== draft.frame);
  byId("anyway").hidden = Boolean(detail.problem) || Object.keys(draft.points).length > 0;
  const isByHand = draft.view !== "other" && !structuresIn(draft.view).some((each) => each.is_automatic);
  byId("anyway").firstChild.textContent = isByHand ? "Place calipers by hand " : "Suggest calipers anyway ";
  byId("remove").disabled = frame !== draft.frame || !draft.points[structure?.name];

  for (const button of byId("views").children) button.setAttribute("aria-pressed", button.value === draft.view);
  for (const button of byId("structures").children) button.setAttribute("aria-pressed", button.value === structure?.name);
  const { mm_per_px: size, source } = record.scale;
  say("scale", size ? `${size[0].toFixed(4)} mm per pixel, ${SOURCES[source]}` : "No scale, so values are in pixels.");
  byId("scale").title = record.scale.reason ?? "";
  byId("ruler").disabled = Boolean(detail.problem) || source === "dicom-region";
  byId("place").disabled = Boolean(detail.problem) || !(structure || structuresIn(draft.view).length);
  const isPassed = detail.problem || detail.row.review;
  const signing = isPassed ? "Next open scan " : rows.length ? "Accept and next " : "Agree and next ";
  byId("accept").firstChild.textContent = hasRulerLine ? "Give this line's length " : signing;
}

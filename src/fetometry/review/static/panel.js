// The side panel of Check: values, age and weight, view and scale.
import { structuresIn } from "./catalogue.js";
import { byId, element, say } from "./shared.js";

const SOURCES = {
  "dicom-region": "from the DICOM region",
  "dicom-pixel-spacing": "from DICOM PixelSpacing",
  "scale-table": "from the scale table",
  "mm-per-px": "from --mm-per-px",
  "reviewer-ruler": "set on the ruler",
};
const BADGES = { measured: "Automatic, not yet checked", declined: "Declined", failed: "Not readable", unsaved: "Not saved yet" };

function valueRow(name, { value, low, high, unit }, automatic) {
  let note = low === null ? "" : `95%: ${low.toFixed(1)}–${high.toFixed(1)}`;
  if (automatic && automatic.value !== value) note = `automatic ${automatic.value.toFixed(1)} ${automatic.unit}`;
  const figure = element("b", "", `${value.toFixed(1)} ${unit}`);
  return element("div", "value", element("span", "", name), figure, element("span", "muted", note));
}

const age = (sheet) => (sheet?.age ? `${sheet.age} ± ${Math.round(sheet.age_spread_days)} days` : "–");

export function drawPanel({ record, automatic, alone, exam }, unsaved) {
  const state = unsaved ? "unsaved" : (record.review ?? record.status);
  byId("badge").className = `badge ${state}`;
  byId("badge").textContent = BADGES[state] ?? `Reviewed: ${state}`;
  say("reason", record.reason);
  const rows = Object.entries(record.measurements).map(([name, m]) => valueRow(name, m, automatic.measurements[name]));
  byId("values").replaceChildren(...rows);
  byId("anyway").hidden = rows.length > 0 || !structuresIn(record.view).some((each) => each.is_automatic);

  const lines = { "Age, this image": age(alone), "Age, whole exam": age(exam), Weight: exam?.efw_g ? `${exam.efw_g} g` : "–" };
  byId("worksheet").replaceChildren(
    ...Object.entries(lines).flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]),
  );
  const tooMany = alone && !exam ? "This folder is too large to be one exam." : "";
  say("exam-note", exam?.age ? [exam.age_source, ...exam.flags].join(". ") : (exam?.reasons[0] ?? tooMany));

  for (const button of byId("views").children) button.ariaPressed = button.value === record.view;
  const { mm_per_px: size, source } = record.scale;
  say("scale", size ? `${size[0].toFixed(4)} mm per pixel, ${SOURCES[source]}` : "None, so values are in pixels.");
  byId("scale").title = record.scale.reason ?? "";
  byId("ruler").disabled = !alone || source === "dicom-region";
  byId("place").disabled = !alone || !structuresIn(record.view).length;
  byId("accept").firstChild.textContent = rows.length || record.review === "rejected" ? "Accept and next " : "Agree and next ";
}

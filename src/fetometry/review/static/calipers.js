// Drawing and dragging calipers: a line's two ends, or an ellipse's four axis ends.
// Values are never computed here; the server does that.
import { shape } from "./shared.js";

const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
export const span = (a, b, aspect) => Math.hypot(a[0] - b[0], (a[1] - b[1]) * aspect);

// The other axis of an ellipse: `length` long, square to a-b in true proportions.
export function crossAxis(a, b, length, aspect, side = 1) {
  const [x, y] = middle(a, b);
  const factor = (side * length) / 2 / (span(a, b, aspect) || 1);
  const [dx, dy] = [-(b[1] - a[1]) * aspect * factor, ((b[0] - a[0]) * factor) / aspect];
  return [[x + dx, y + dy], [x - dx, y - dy]];
}

// The last handle is the centre, which moves the whole. Any other leaves its opposite in place.
export function handles(points) {
  return points.length ? [...points, middle(points[0], points[1])] : [];
}

// The index of the handle nearest to a point, if one is within reach of it.
export function handleNear(points, point, reach, aspect) {
  const distances = handles(points).map((handle) => span(handle, point, aspect));
  const least = Math.min(...distances);
  return least <= reach ? distances.indexOf(least) : null;
}

export function moveHandle(points, index, [dx, dy], aspect) {
  const moved = points.map(([x, y], i) => (i === index || index === points.length ? [x + dx, y + dy] : [x, y]));
  if (points.length === 4 && index < 4) {
    const [own, other] = index < 2 ? [0, 2] : [2, 0];
    const length = span(points[other], points[other + 1], aspect);
    const [usual] = crossAxis(points[own], points[own + 1], length, aspect);
    const side = span(usual, points[other], aspect) < length / 2 ? 1 : -1;
    moved.splice(other, 2, ...crossAxis(moved[own], moved[own + 1], length, aspect, side));
  }
  return moved;
}

export const isInside = ([x, y], [left, top, right, bottom]) => x >= left && x < right && y >= top && y < bottom;

// As much of a step as keeps the handle in the box. With the centre, a line's ends stay in it too.
export function keptWithin(points, index, step, box) {
  const moving = index === points.length && points.length === 2 ? points : [handles(points)[index]];
  return step.map((distance, axis) => {
    const places = moving.map((point) => point[axis]);
    const least = Math.min(box[axis] - Math.min(...places), 0);
    const most = Math.max(box[axis + 2] - 1 - Math.max(...places), 0);
    return Math.min(Math.max(distance, least), most);
  });
}

// Whether two sets of calipers lie on the same thing.
export function overlap(first, second) {
  const radius = (points) => span(points[0], points[1], 1) / 2;
  return span(middle(...first), middle(...second), 1) < Math.max(radius(first), radius(second));
}

// Only the calipers that are being worked on have handles.
export function caliperShapes(points, toScreen, { picked, active = true } = {}) {
  const ends = points.map(toScreen);
  const line = (a, b, style) => shape("path", { class: style, d: `M${a}L${b}` });
  const shapes = [];
  if (ends.length === 2) shapes.push(line(...ends, "outline"));
  if (ends.length === 4) {
    const [x, y] = middle(ends[0], ends[1]);
    const matrix = [ends[0][0] - x, ends[0][1] - y, ends[2][0] - x, ends[2][1] - y, x, y];
    const ellipse = { class: "outline", r: 1, transform: `matrix(${matrix})`, "vector-effect": "non-scaling-stroke" };
    shapes.push(shape("circle", ellipse), line(ends[0], ends[1], "axis"), line(ends[2], ends[3], "axis"));
  }
  for (const [x, y] of ends) shapes.push(shape("path", { class: "cross", d: `M${x - 7} ${y}h14M${x} ${y - 7}v14` }));
  handles(active ? ends : []).forEach(([cx, cy], index) => {
    const style = index === picked ? "handle picked" : "handle";
    shapes.push(shape("circle", { class: style, cx, cy, r: index < ends.length ? 12 : 6 }));
  });
  return shapes;
}

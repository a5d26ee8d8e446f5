// Cluster power over time, as stacked areas.

import { byId, chosen, makeSvg, setTerms, setText } from "./dom.js";
import { dateTime, duration, power, roundPower } from "./format.js";

/** From the bottom up. */
const PARTS = ["rest", "cpu", "gpu"];
const MARGIN = { left: 52, top: 8, bottom: 20 };
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
const DAY = 86400;
/** As many as the server keeps. */
const MOST_SAMPLES = 3600;

const plot = byId("plot");
const windows = byId("window");
let history = [];
/** The history up to the present instant. It stays on show when the history is forgotten. */
let samples = [];
let speed = 1;
let size = { width: 0, height: 0 };
/** Where the pointer or the keys have put the cursor, from 0 to 1 along the axis. */
let cursor = null;
/** What the cursor needs of the last drawing, so that moving it redraws nothing else. */
let drawn;

export const newestSample = () => history.at(-1)?.time;

export function forgetHistory() {
  history = [];
}

export function showPower(view) {
  const hasRestarted = view.now.time < newestSample();
  history = hasRestarted ? [] : [...history, ...view.history].slice(-MOST_SAMPLES);
  samples = [...history, view.now];
  speed = view.speed;
  for (const input of windows.elements) setText(input.nextElementSibling, duration(input.value * speed));
  draw();
}

const heightOf = (sample, parts = PARTS) => parts.reduce((sum, part) => sum + sample[part], 0);

function draw() {
  if (!samples.length || !size.width) return;
  const end = samples.at(-1).time;
  const shown = samples.filter((sample) => sample.time >= end - chosen(windows) * speed);
  const start = Math.min(shown[0].time, end - speed);
  const highest = Math.max(10, ...shown.map((sample) => heightOf(sample)));
  const step = roundStep(highest / 5);
  const top = Math.ceil((1.02 * highest) / step) * step;
  const floor = size.height - MARGIN.bottom;
  const x = (time) => MARGIN.left + ((size.width - MARGIN.left) * (time - start)) / (end - start);
  const y = (watts) => floor - ((floor - MARGIN.top) * watts) / top;

  const edge = (parts) => shown.map((sample) => `${x(sample.time).toFixed(1)},${y(heightOf(sample, parts)).toFixed(1)}`);
  const edges = [0, 1, 2, 3].map((layers) => edge(PARTS.slice(0, layers)));
  PARTS.forEach((part, layer) => {
    plot.querySelector(`.${part}`).setAttribute("d", `M${edges[layer + 1].join(" ")} ${edges[layer].toReversed().join(" ")}Z`);
  });
  byId("total").setAttribute("d", `M${edges[3].join(" ")}`);
  byId("grid").replaceChildren(...powerAxis(top, step, y), ...timeAxis(start, end, x));
  drawn = { shown, start, end, x, floor };
  drawCursor();
}

function drawCursor() {
  if (!drawn) return;
  const { shown, start, end, x, floor } = drawn;
  const wanted = start + (cursor ?? 1) * (end - start);
  const read = shown.reduce((a, b) => (Math.abs(a.time - wanted) < Math.abs(b.time - wanted) ? a : b));
  byId("cursor").setAttribute("d", cursor === null ? "" : `M${x(read.time)},${MARGIN.top}V${floor}`);
  showReading(read);
}

function showReading(sample) {
  const list = byId("reading");
  setTerms(list, [
    ["GPUs", power(sample.gpu)],
    ["CPUs", power(sample.cpu)],
    ["Rest of nodes", power(sample.rest)],
    ["Total", power(heightOf(sample))],
    ["", cursor === null ? "now" : dateTime(sample.time)],
  ]);
  PARTS.toReversed().forEach((part, index) => (list.children[index].className = part));
}

/** 1, 2 or 5 times a power of ten, and no less than `least`. */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= least);
}

function* powerAxis(top, step, y) {
  for (let watts = 0; watts <= top; watts += step) {
    yield makeSvg("line", { x1: MARGIN.left, x2: size.width, y1: y(watts), y2: y(watts) });
    yield makeSvg("text", { x: MARGIN.left - 8, y: y(watts) + 4, "text-anchor": "end" }, roundPower(watts));
  }
}

function* timeAxis(start, end, x) {
  const least = ((end - start) * 80) / size.width;
  const step = TIME_STEPS.find((step) => step >= least) ?? DAY * roundStep(Math.max(1, least / DAY));
  for (let time = Math.ceil(start / step) * step; x(time) < size.width - 30; time += step) {
    const [date, clock] = dateTime(time).split(" ");
    const label = time % DAY === 0 ? date : clock.slice(0, step < 60 ? 8 : 5);
    yield makeSvg("text", { x: x(time), y: size.height - 4, "text-anchor": "middle" }, label);
  }
}

function point(place) {
  cursor = place === null ? null : Math.min(Math.max(place, 0), 1);
  drawCursor();
}

plot.addEventListener("pointermove", (event) => {
  point((event.clientX - plot.getBoundingClientRect().left - MARGIN.left) / (size.width - MARGIN.left));
});
plot.addEventListener("keydown", (event) => {
  const move = { ArrowLeft: -0.02, ArrowRight: 0.02 }[event.key];
  if (move) point((cursor ?? 1) + move);
});
for (const leaving of ["pointerleave", "blur"]) plot.addEventListener(leaving, () => point(null));
windows.addEventListener("change", draw);
new ResizeObserver(([entry]) => {
  size = entry.contentRect;
  draw();
}).observe(plot);

// One cell for each node, grouped by hardware. Cells are rebuilt only when nodes come or go, or
// the filter changes.

import { byId, chosen, make, say, setAttribute, setText } from "./dom.js";
import { celsius, hardware, power, some } from "./format.js";

const LEVELS = 8;
const capText = (node) => (node.capPct < 100 ? `cap ${node.capPct} %` : "no cap");
const SCALES = {
  power: {
    legend: ["Share of the node's peak", "0 %", "100 %"],
    level: (node) => (LEVELS * node.watts) / Math.max(node.peakWatts, 1),
    text: (node) => power(node.watts),
  },
  heat: {
    legend: ["Hottest device", "20 °C", "100 °C"],
    level: (node) => (node.celsius - 20) / 10,
    text: (node) => celsius(node.celsius),
  },
  cap: {
    legend: ["Tightest cap, of full power", "none", "under 40 %"],
    level: (node) => Math.ceil((100 - node.capPct) / 10),
    text: capText,
  },
};

const map = byId("map");
const byName = new Intl.Collator("en", { numeric: true }).compare;
let view;
let layout;
/** By name, in the order shown. */
let cells = new Map();
let nodes = new Map();
let pointedAt;
let onChoice;

export function whenChosen(listener) {
  onChoice = listener;
}

export function markChosen(name) {
  const [before, cell] = [map.querySelector('[aria-selected="true"]'), cells.get(name)];
  if (before === cell) return;
  before?.setAttribute("aria-selected", false);
  cell?.setAttribute("aria-selected", true);
  if (cell && !map.contains(document.activeElement)) makeTabStop(cell);
}

export function showMap(latest) {
  view = latest;
  const groups = view.groups.map(matching).filter((group) => group.members.length);
  nodes = new Map(groups.flatMap((group) => group.members).map((node) => [node.name, node]));
  const wanted = JSON.stringify(groups.map(({ title, members }) => [title, members.map((node) => node.name)]));
  if (wanted !== layout) rebuild(groups);
  layout = wanted;

  const scaleName = chosen(byId("scale"));
  const scale = SCALES[scaleName];
  setAttribute(byId("nodes"), "data-scale", scaleName);
  ["scale-name", "scale-low", "scale-high"].forEach((id, index) => setText(byId(id), scale.legend[index]));
  for (const node of nodes.values()) paint(cells.get(node.name), node, scale);
  groups.forEach(({ members }, index) => {
    const watts = members.reduce((sum, node) => sum + node.watts, 0);
    setText(map.children[index].firstChild.lastChild, `${some(members.length, "node")} · ${power(watts)}`);
  });
  map.hidden = byId("legend").hidden = !nodes.size;
  say(byId("no-nodes"), !nodes.size && absence());
  showPointed();
}

function absence() {
  if (view.groups.length) return "No node matches the filter.";
  return view.role === "offline"
    ? "No nodes. Start kwatt serve with --cluster FILE, or name a node in a request."
    : "No nodes. They appear once the API server lists Nodes that SIM_NODE_SELECTOR selects.";
}

/** The nodes of a group whose name or hardware has every word of the filter. */
function matching(group) {
  const title = hardware(group.hardware);
  const words = byId("filter").value.toLowerCase().split(/\s+/).filter((word) => !title.toLowerCase().includes(word));
  const all = group.names.map((name, index) => ({
    name,
    watts: group.watts[index],
    celsius: group.celsius[index],
    capPct: group.capPct[index],
    peakWatts: group.hardware.peakWatts,
  }));
  return { title, members: all.filter((node) => words.every((word) => node.name.toLowerCase().includes(word))) };
}

function rebuild(groups) {
  const focused = map.contains(document.activeElement) && document.activeElement;
  const former = cells;
  cells = new Map();
  const cellOf = (name) => {
    const cell = former.get(name) ?? make("div", { role: "option", "data-name": name }, make("span", {}, name), make("span"));
    cell.tabIndex = -1;
    cells.set(name, cell);
    return cell;
  };
  map.dataset.size = nodes.size <= 48 ? "large" : nodes.size <= 400 ? "medium" : "small";
  map.replaceChildren(...groups.map(({ title, members }) => make("div", { role: "group", "aria-label": title },
    make("div", { class: "heading note", "aria-hidden": true }, make("b", {}, title), make("span")),
    make("div", { class: "cells" }, ...members.map((node) => node.name).sort(byName).map(cellOf)),
  )));
  makeTabStop(cells.values().next().value);
  if (focused?.isConnected) focused.focus({ preventScroll: true });
}

function paint(cell, node, scale) {
  const text = scale.text(node);
  setAttribute(cell, "data-level", Math.min(Math.max(Math.floor(scale.level(node)), 0), LEVELS - 1));
  setAttribute(cell, "aria-label", `${node.name}, ${text}`);
  cell.classList.toggle("capped", node.capPct < 100);
  if (map.dataset.size === "large") setText(cell.lastChild, text);
}

function showPointed() {
  const node = nodes.get(pointedAt);
  setText(byId("pointed"), node ? [node.name, power(node.watts), celsius(node.celsius), capText(node)].join(" · ") : "");
}

/** The whole map is one stop for the Tab key. */
function makeTabStop(cell) {
  map.querySelector('[tabindex="0"]')?.setAttribute("tabindex", -1);
  cell?.setAttribute("tabindex", 0);
}

function neighbour(cell, key) {
  const all = [...cells.values()];
  const place = all.indexOf(cell);
  const from = cell.getBoundingClientRect();
  const inNextRow = (candidates) => {
    const row = candidates.find((other) => other.offsetTop !== cell.offsetTop)?.offsetTop;
    const distance = (other) => Math.abs(other.getBoundingClientRect().left - from.left);
    return candidates.filter((other) => other.offsetTop === row).sort((a, b) => distance(a) - distance(b))[0];
  };
  switch (key) {
    case "ArrowLeft": return all[place - 1] ?? cell;
    case "ArrowRight": return all[place + 1] ?? cell;
    case "ArrowUp": return inNextRow(all.slice(0, place).reverse()) ?? cell;
    case "ArrowDown": return inNextRow(all.slice(place)) ?? cell;
    case "Home": return all[0];
    case "End": return all.at(-1);
  }
}

function onCell(type, handle) {
  map.addEventListener(type, (event) => {
    const cell = event.target.closest('[role="option"]');
    if (cell) handle(cell, event);
  });
}

function pointAt(cell) {
  pointedAt = cell.dataset.name;
  showPointed();
}

onCell("click", (cell) => {
  onChoice(cell.dataset.name);
  if (matchMedia("(max-width: 900px)").matches) byId("detail").scrollIntoView({ block: "center" });
});
onCell("pointerover", pointAt);
onCell("focusin", (cell) => {
  makeTabStop(cell);
  pointAt(cell);
});
onCell("keydown", (cell, event) => {
  const next = neighbour(cell, event.key);
  if (next) next.focus();
  else if (event.key === "Enter" || event.key === " ") onChoice(cell.dataset.name);
  else return;
  event.preventDefault();
});
for (const id of ["filter", "scale"]) byId(id).addEventListener("input", () => showMap(view));
byId("steps").append(...Array.from({ length: LEVELS }, (_, level) => make("span", { class: "step", "data-level": level })));

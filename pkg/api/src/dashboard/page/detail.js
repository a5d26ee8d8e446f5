// The chosen node: its devices, and the controls for its caps.

import { byId, fromTemplate, say, setChildren, setTerms, setText, setTexts } from "./dom.js";
import { celsius, count, energy, hardware, percent, power, some, watts } from "./format.js";
import { control } from "./server.js";

let onControl;

export function whenControlled(listener) {
  onControl = listener;
}

/** A number and a slider that follow the node's cap, except while the user is at them. */
class CapControl {
  #node;
  #cap;
  #isEdited = false;

  constructor(id, title, action, field) {
    this.form = Object.assign(fromTemplate("cap"), { id });
    [this.number, this.slider] = this.form.querySelectorAll("input");
    const [set, lift] = this.form.querySelectorAll("button");
    setText(this.form.querySelector("span"), title);
    this.form.ariaLabel = this.slider.ariaLabel = title;
    set.ariaLabel = `Set: ${title}`;
    lift.ariaLabel = `Lift: ${title}`;

    const send = (value, done) => this.#send({ action, [field]: value }, `${title}: ${done}.`);
    this.form.addEventListener("input", ({ target }) => {
      this.#isEdited = true;
      (target === this.number ? this.slider : this.number).value = target.value;
    });
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      const value = Math.min(this.number.valueAsNumber, this.#cap.maxWatts);
      send(value, `set to ${watts(value)}`);
    });
    lift.addEventListener("click", () => send(this.#cap.maxWatts, "lifted"));
    byId("caps").append(this.form);
  }

  show(node, cap) {
    const isNew = node !== this.#node;
    [this.#node, this.#cap] = [node, cap];
    this.form.hidden = !cap;
    if (isNew) this.#isEdited = false;
    const isInUse = this.#isEdited || [this.number, this.slider].includes(document.activeElement);
    if (!cap || (isInUse && !isNew)) return;
    this.slider.min = Math.max(1, Math.ceil(cap.minWatts));
    this.slider.max = Math.round(cap.fullWatts);
    this.number.value = this.slider.value = Math.round(Math.min(cap.watts, cap.fullWatts));
  }

  async #send(action, success) {
    const node = this.#node;
    showOutcome("");
    const refusal = await control(node, action).catch((error) => error);
    if (node !== this.#node) return;
    this.#isEdited = Boolean(refusal);
    showOutcome(refusal ? `Not changed: ${refusal.message}.` : success, Boolean(refusal));
    onControl();
  }
}

const cpuCap = new CapControl("cpu-cap", "CPU cap", "rapl.set_power_cap_watts", "capWatts");
const gpuCap = new CapControl("gpu-cap", "Cap per GPU", "gpu.set_power_cap_watts", "capWattsPerGpu");
let shownName;

function showOutcome(text, isProblem = false) {
  setText(byId("outcome"), text);
  byId("outcome").classList.toggle("problem", isProblem);
}

/** `node` is missing if no name is chosen, or if no node has it. */
export function showDetail(name, node) {
  if (name !== shownName) showOutcome("");
  shownName = name;
  setText(byId("node-name"), name || "Node");
  byId("close").hidden = !name;
  byId("node-body").hidden = !node;
  say(byId("no-node"), !node && (name ? "There is no node of this name now." : "Choose a node on the map to see its devices and set its caps."));
  cpuCap.show(name, node?.cpuCap);
  gpuCap.show(name, node?.gpuCap);
  if (!node) return;

  setText(byId("node-hardware"), `${hardware(node.hardware)} · ${some(node.cores, "core")}`);
  setTerms(byId("node-facts"), [["Power", power(node.watts)], ["Energy", energy(node.joules)], ["Pods", count(node.pods)]]);
  const devices = node.devices.map((device, index) => [index ? `GPU ${index - 1}` : "CPUs", device]);
  setChildren(byId("devices"), devices, () => fromTemplate("device"), (row, [title, device]) => {
    const cap = device.capPct < 100 ? watts(device.capWatts) : "none";
    setTexts(row, [title, percent(device.busy), watts(device.watts), cap, celsius(device.celsius)]);
  });
  const hot = devices.filter(([, device]) => device.isThrottled).map(([title]) => title);
  say(byId("throttled"), [
    hot.length && `Slowed by heat: ${hot.join(", ")}.`,
    node.isCapSaturated && "The CPUs draw more than their cap even at the lowest clock.",
  ].filter(Boolean).join(" "));
  byId("emulated").hidden = !node.isEmulated;
  byId("caps").hidden = node.isEmulated;
}

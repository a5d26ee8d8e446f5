// Figures as text, in the units of kwatt's reports.

const numbers = (options) => new Intl.NumberFormat("en", options).format;
const fourDigits = numbers({ minimumSignificantDigits: 4, maximumSignificantDigits: 4 });
const threeDigits = numbers({ minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const count = numbers({ maximumFractionDigits: 3 });

function prefixed(value, unit, digits) {
  const step = Math.min(Math.max(Math.floor(Math.log10(value) / 3), 0), 4);
  return `${digits(value / 1000 ** step)} ${["", "k", "M", "G", "T"][step]}${unit}`;
}

export const watts = (value) => `${count(Math.round(value))} W`;
export const power = (value) => (value < 999.5 ? watts(value) : prefixed(Math.round(value), "W", fourDigits));
export const roundPower = (value) => prefixed(value, "W", count);
export const energy = (joules) => (joules < 3.6 ? "0 Wh" : prefixed(joules / 3600, "Wh", threeDigits));
export const celsius = (value) => `${Math.round(value)}\u00a0°C`;
export const percent = (share) => `${Math.round(100 * share)} %`;
export const some = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const SPANS = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];

/** The two largest units, such as `1h 05m`, or one if that is exact. */
export function duration(seconds) {
  if (seconds < 60) return `${Number(seconds.toPrecision(2))}s`;
  const first = SPANS.findIndex(([size]) => seconds >= size);
  const [[size, unit], [smaller, smallerUnit]] = SPANS.slice(first);
  const rest = Math.floor((seconds % size) / smaller);
  return `${Math.floor(seconds / size)}${unit}${rest ? ` ${String(rest).padStart(2, "0")}${smallerUnit}` : ""}`;
}

/** Such as `2026-11-02 09:00:00`, in UTC. */
export const dateTime = (seconds) => new Date(1000 * seconds).toISOString().slice(0, -5).replace("T", " ");

export function hardware({ class: name, gpus, gpuProduct }) {
  const plain = name.replace(/^profile:/, "");
  const isSaid = !gpus || plain !== name;
  return isSaid ? plain : `${plain}, ${gpus} × ${gpuProduct || "GPU"}`;
}

// The cluster in six figures.

import { byId, setTerms } from "./dom.js";
import { celsius, count, energy, percent, power } from "./format.js";

export function showHeadlines({ now, cluster, groups, jobs }) {
  const watts = now.cpu + now.gpu + now.rest;
  const nodes = groups.flatMap((group) => group.names);
  const capped = groups.flatMap((group) => group.capPct).filter((cap) => cap < 100);
  const hottest = groups.flatMap((group) => group.celsius).reduce((a, b) => Math.max(a, b), -Infinity);
  const hasGpus = groups.some((group) => group.hardware.gpus);
  setTerms(byId("headlines"), [
    ["IT power", power(watts), `peak ${power(Math.max(watts, cluster.peakWatts))}`],
    ["With cooling", power(watts * cluster.pue), `PUE ${cluster.pue.toFixed(2)}`],
    ["IT energy", energy(cluster.joules), "since the start"],
    ["Nodes", count(nodes.length), nodes.length ? `${count(capped.length)} capped, hottest ${celsius(hottest)}` : "none yet"],
    ["Cores busy", percent(cluster.cpuBusy), hasGpus ? `GPUs ${percent(cluster.gpuBusy)} busy` : "no GPUs"],
    ["Pods running", count(jobs.running), `${count(jobs.waiting)} waiting`],
  ]);
}

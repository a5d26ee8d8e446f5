// Asks for one view each second while the page is visible, and hands its parts to the panels.

import { forgetHistory, newestSample, showPower } from "./chart.js";
import { showDetail, whenControlled } from "./detail.js";
import { byId, say, setText } from "./dom.js";
import { count, dateTime } from "./format.js";
import { showHeadlines } from "./headlines.js";
import { jobFilter, showJobs } from "./jobs.js";
import { markChosen, showMap, whenChosen } from "./map.js";
import { showRun } from "./run.js";
import { StandingBy, readView } from "./server.js";

const REFRESH_MS = 1000;
const LINKS = { live: "Live", standby: "Standing by", lost: "Disconnected" };

let timer;
let latestRequest = 0;

const chosenNode = () => new URLSearchParams(location.hash.slice(1)).get("node");

function choose(node) {
  history.replaceState(null, "", `#${new URLSearchParams(node ? { node } : {})}`);
  markChosen(node);
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  const request = ++latestRequest;
  if (document.hidden) return;
  const node = chosenNode();
  const answer = await readView({ node, since: newestSample(), ...jobFilter(node) }).catch((error) => error);
  if (request !== latestRequest) return;
  timer = setTimeout(refresh, REFRESH_MS);
  if (answer instanceof Error) showFailure(answer);
  else show(answer, node);
}

function show(view, node) {
  document.body.classList.add("has-data");
  showLink("live", caveat(view));
  const speed = view.speed === 1 ? "" : ` · ${count(view.speed)} × real time`;
  setText(byId("clock"), `Simulated time ${dateTime(view.now.time)} UTC${speed}`);
  showHeadlines(view);
  showPower(view);
  showRun(view);
  showMap(view);
  markChosen(node);
  showDetail(node, view.node);
  showJobs(view, node);
}

function caveat({ isReady, role }) {
  if (!isReady) return "kwatt is still waiting for its Nodes and pods, so these figures are incomplete.";
  if (role === "observer") return "This replica does not hold the Lease, and only observes. Runs, and the caps that count, are the leader's.";
}

function showFailure(error) {
  // Whoever answers next may be another process, with another past.
  forgetHistory();
  if (error instanceof StandingBy) {
    showLink("standby", "This replica is starting, or waiting for another to stop. The dashboard appears once it takes over.");
  } else {
    showLink("lost", `The connection is lost: ${error.message}. Any figures are the last that came. Trying again…`);
  }
}

function showLink(state, notice) {
  document.body.dataset.link = state;
  setText(byId("link"), LINKS[state]);
  say(byId("notice"), notice);
}

whenChosen(choose);
whenControlled(refresh);
byId("close").addEventListener("click", () => {
  byId("map").querySelector('[tabindex="0"]')?.focus();
  choose(null);
});
byId("jobs").addEventListener("change", refresh);
addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", () => {
  forgetHistory();
  refresh();
});
refresh();

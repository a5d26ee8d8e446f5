// The progress of the active or last run.

import { byId, make, say, setChildren, setTerms, setText } from "./dom.js";
import { count, duration, energy, percent, some } from "./format.js";

export function showRun({ run, role }) {
  const absence = role === "offline" ? "No run. Runs need an API server, and this kwatt has none."
    : "No run yet. Start one with a WorkloadRun, or through the run API.";
  say(byId("no-run"), !run && absence);
  byId("run-body").hidden = !run;
  const phase = run?.runStalled && run.phase === "running" ? "stalled" : run?.phase;
  say(byId("run-phase"), phase);
  if (!run) return;

  const { jobs } = run;
  const ended = jobs.completed + jobs.failed + jobs.incomplete;
  const share = jobs.total ? ended / jobs.total : 1;
  byId("run-phase").dataset.state = phase;
  setText(byId("run-name"), run.runId);
  setText(byId("run-done"), `${count(ended)} of ${some(jobs.total, "job")} ended (${percent(share)})`);
  byId("run-bar").ariaValueNow = Math.round(100 * share);
  showStates([
    ["completed", jobs.completed],
    ["failed", jobs.failed],
    jobs.incomplete ? ["incomplete", jobs.incomplete] : ["running", jobs.running - jobs.stalled],
    ["stalled", jobs.stalled],
    ["waiting", jobs.pending + jobs.scheduled],
    ["not due", jobs.notDue],
  ]);
  setTerms(byId("run-facts"), [
    ["Elapsed", duration(run.elapsedSeconds)],
    ["IT energy", energy(run.energyJoules)],
    ["Longest lag", duration(run.longestLagSeconds)],
  ]);
  const stall = phase === "stalled" && "Nothing can move: the scheduler finds no node for any waiting pod.";
  say(byId("run-problem"), run.error ?? stall);
}

function showStates(states) {
  const keys = byId("run-states");
  setTerms(keys, states.map(([state, jobs]) => [state, count(jobs)]));
  states.forEach(([state], index) => (keys.children[index].dataset.state = state));
  setChildren(byId("run-bar"), states, () => make("span"), (part, [state, jobs]) => {
    part.dataset.state = state;
    part.style.flexGrow = jobs;
  });
}

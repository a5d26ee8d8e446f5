// The pods of the run, and users' own.

import { byId, chosen, fromTemplate, say, setAttribute, setChildren, setText } from "./dom.js";
import { count, energy, percent } from "./format.js";

const stages = byId("stage");
const onNode = byId("on-node");

/** The parameters that ask for the jobs that the user wants to see. */
export const jobFilter = (node) => ({ stage: chosen(stages), jobsOn: onNode.control.checked && node });

export function showJobs({ jobs, role }, node) {
  const { running, waiting, ended, matching, rows } = jobs;
  onNode.hidden = !node;
  byId("job-table").hidden = !rows.length;
  const absence = running + waiting + ended ? "No job matches."
    : role === "offline" ? "No jobs. Without an API server, nodes only have their base load."
    : "No jobs. The pods of a run appear here, and so do your own.";
  say(byId("no-jobs"), !rows.length && absence);
  say(byId("more-jobs"), matching > rows.length && `The first ${count(rows.length)} of ${count(matching)}.`);
  setChildren(byId("job-rows"), rows, () => fromTemplate("job"), showJob);
}

function showJob(row, job) {
  const [name, origin, state, node, cores, gpus, work, used] = row.cells;
  setAttribute(row, "data-state", job.state);
  for (const [cell, text] of [[name, job.name], [node, job.node]]) {
    setText(cell, text);
    setAttribute(cell, "title", text);
  }
  setText(origin, job.isOfRun ? "run" : "other");
  setText(state.firstChild, job.reason ? `${job.state}: ${job.reason.replaceAll("_", " ")}` : job.state);
  setText(cores, count(job.cores));
  setText(gpus, job.gpus ? count(job.gpus) : "");
  work.firstChild.hidden = job.done === null;
  setAttribute(work.firstChild, "value", job.done ?? 0);
  setText(work.lastChild, job.done === null ? "" : percent(job.done));
  setText(used, job.joules === null ? "" : energy(job.joules));
}

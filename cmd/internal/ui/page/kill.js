// The dialog that asks before a kill. It is about one run, which may end while it is open, and leave its name to another.
import { act, runOf, state } from "./state.js";

const byID = (id) => document.getElementById(id);

let doomed = null;

const stillRuns = (run) => state.overview.jobs.some((job) => job.name === run.name && job.started === run.started && !job.ended);

export function confirmKill(job) {
  doomed = job;
  byID("confirm").showModal();
  drawKillDialog();
}

export function drawKillDialog() {
  const dialog = byID("confirm");
  if (!dialog.open) return;
  const runs = stillRuns(doomed);
  const consequence = doomed.sweep ? "Its finished points are kept, and the same command goes on from them." : "All its tasks end at once, and nothing is saved.";
  byID("question").textContent = runs ? `Kill ${doomed.name}?` : `That run of ${doomed.name} has ended`;
  byID("consequence").textContent = runs ? consequence : "There is nothing left to kill. A new run of the same name is left alone.";
  byID("decline").textContent = runs ? "Keep it running" : "Close";
  byID("decline").onclick = () => dialog.close();
  byID("accept").ariaDisabled = runs ? null : "true";
  byID("accept").onclick = (event) => {
    if (!runs || event.detail > 1) return; // A double click on what opened the dialog is no answer to it.
    dialog.close();
    act(`kill ${doomed.name}`, "kill", runOf(doomed));
  };
}

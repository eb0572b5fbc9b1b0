// A job's progress, with the means to cancel it.

import { call, patiently, pause, poll } from "./api.js";
import { lossChart } from "./charts.js";
import { button, h, problem, showError, whole } from "./dom.js";

export const isRunning = (item) => item.job?.state === "running";

export async function startJob(page, path, task, form) {
  try {
    await call("POST", `${path}/job/${task}`, form);
  } finally {
    page.refresh(); // it may have started, even if the answer was lost
  }
}

/** For the picture that made the item's last job fail. `retry` follows. */
export const leaveOutButton = (path, item, retry) =>
  item.bad_picture &&
  h(
    ".row",
    button("", "Leave this picture out and try again", async () => {
      await call("DELETE", `${path}/bad_picture`);
      await retry();
    }),
  );

export const leftOut = ({ left_out }) =>
  left_out.length > 0 &&
  h("p.warning", `Left out, as they could not be read: ${left_out.join(", ")}.`);

/** The running job of the item at `path`, or how its last one went wrong. `ended` gets its last status. */
export function jobPanel(page, path, job, ended = page.refresh) {
  if (job?.state === "failed") return problem(job.error);
  if (job?.state === "cancelled") return h("p.muted", "Cancelled.");
  if (job?.state !== "running") return null;
  const title = h("strong.grow", { role: "status" });
  const progress = h("progress");
  const chart = lossChart();
  const lost = () => {
    title.textContent =
      "No connection. The job goes on, and shows here again when the workbench answers.";
    progress.removeAttribute("value");
  };
  const follow = async () => {
    while (job.state === "running") {
      title.textContent = job.total
        ? `${job.title}: ${whole(job.done)} of ${whole(job.total)}`
        : `${job.title}…`;
      if (job.total) Object.assign(progress, { max: job.total, value: job.done });
      else progress.removeAttribute("value");
      await pause(300);
      job = await patiently(() => poll(`${path}/job`, page.signal), lost);
      chart.show(job.curves ?? []);
    }
    ended(job);
  };
  follow().catch((error) => page.signal.aborted || (showError(error), page.refresh()));
  const cancel = button("", "Cancel", () => call("DELETE", `${path}/job`));
  return h(".stack.job", h(".row", title, cancel), progress, chart.element);
}

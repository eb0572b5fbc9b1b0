// A job's progress, with the means to cancel it.

import { call, get, pause } from "./api.js";
import { lossChart } from "./charts.js";
import { button, h, showError, warnings, whole } from "./dom.js";

export const isRunning = (item) => item.job?.state === "running";

export async function startJob(page, path, task, form) {
  await call("POST", `${path}/job/${task}`, form);
  await page.refresh();
}

/** For the picture that made the item's last job fail. `retry` follows. */
export const removeButton = (path, item, retry) =>
  item.bad_picture &&
  h(
    ".row",
    button("", "Leave this picture out and try again", async () => {
      await call("DELETE", `${path}/bad_picture`);
      await retry();
    }),
  );

/** The running job of the item at `path`, or how its last one went wrong. `ended` gets its last status. */
export function jobPanel(page, path, job, ended = page.refresh) {
  if (job?.state === "failed") return warnings([job.error]);
  if (job?.state === "cancelled") return h("p.muted", "Cancelled.");
  if (job?.state !== "running") return null;
  const title = h("strong.grow", { role: "status" });
  const progress = h("progress");
  const chart = lossChart();
  const follow = async () => {
    while (job.state === "running") {
      title.textContent = job.total
        ? `${job.title}: ${whole(job.done)} of ${whole(job.total)}`
        : `${job.title}…`;
      if (job.total) Object.assign(progress, { max: job.total, value: job.done });
      else progress.removeAttribute("value");
      await pause(300);
      job = await get(`${path}/job`, page.signal);
      chart.show(job.curves);
    }
    ended(job);
  };
  follow().catch(showError);
  const cancel = button("", "Cancel", () => call("DELETE", `${path}/job`));
  return h(".stack", h(".row", title, cancel), progress, chart.element);
}

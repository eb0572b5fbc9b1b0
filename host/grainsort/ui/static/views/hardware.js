// Hardware: what a model costs and gains in the FPGA. Every figure carries its basis.

import { get } from "../api.js";
import {
  badge,
  bar,
  button,
  card,
  fill,
  h,
  link,
  percent,
  rounded,
  table,
  tile,
  warnings,
  whole,
} from "../dom.js";
import { Form } from "../forms.js";
import { isRunning, jobPanel, startJob } from "../job.js";
import { heading, itemList } from "../items.js";

const CORES = [
  ["", "The one that suits the model"],
  ["unrolled", "Unrolled: a kernel every clock"],
  ["engine", "Engine: any model, loaded at run time"],
];
const CELLS = { luts: "LUTs", flip_flops: "Flip-flops", dsps: "DSPs", block_rams: "Block RAMs" };

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 })
  .format;

export async function hardware(page) {
  const { models } = page.workspace;
  if (!models.length) {
    return h(
      "main",
      h("h1", "Hardware"),
      card(
        "First, a model",
        h("p", "Each model gets hardware of its own."),
        h(".row", link(".primary", "Train or open one", "#train")),
      ),
    );
  }
  page.key ??= models[0].key;
  const path = `models/${page.key}`;
  const model = await get(path, page.signal);
  const form = new Form(
    "hardware",
    Object.values(model.forms).findLast((sent) => "core" in sent),
  );
  fill(
    form.element,
    h(
      ".fields",
      form.field("board", {
        choices: page.workspace.boards,
        hint: "For the resources and the project.",
      }),
      form.field("core", { choices: CORES, wide: true }),
    ),
    !model.unfit_for_line && form.tick("line", "Put the whole sorting line in the board project"),
  );

  const boards = new Map(page.workspace.boards);
  const step = (task, title, purpose, label, show) => {
    const missing = page.workspace.missing_extras[task];
    const run = button(model[task] ? "" : ".primary", model[task] ? "Run again" : label, () =>
      startJob(page, path, task, form.values()),
    );
    run.disabled = Boolean(missing) || isRunning(model);
    return card(
      null,
      h(".row", h(".grow", h("h2", title), h("p.muted", purpose)), run),
      warnings([missing]),
      model.job?.task === task && jobPanel(page, path, model.job),
      boards.has(model[task]?.board) && h("p", `For the ${boards.get(model[task].board)}.`),
      model[task] && show(model[task], path),
    );
  };
  const isElsewhere = isRunning(model) && ["trial", "look"].includes(model.job.task);
  return [
    h("aside", itemList(page, "Models", models, "hardware")),
    h(
      "main",
      heading(model, model.description),
      isElsewhere && card(null, jobPanel(page, path, model.job)),
      form.element,
      step(
        "resources",
        "Resources",
        "How much of the chip the core and its AXI shell use.",
        "Synthesise",
        resources,
      ),
      step(
        "bench",
        "Latency against the CPU",
        "Whether the FPGA is faster, and from which batch size.",
        "Compare",
        bench,
      ),
      step(
        "verify",
        "Verification",
        "Every output bit of the Verilog against numpy.",
        "Verify",
        verification,
      ),
      step(
        "project",
        "Board project",
        "The Verilog, the Vivado script and the model.",
        "Generate",
        project,
      ),
    ),
  ];
}

function timing({ core, latency_cycles, interval_cycles, clock_mhz, basis }) {
  return h(
    ".tiles",
    tile("Core", core),
    tile(
      ["Core's latency ", badge(basis)],
      `${whole(latency_cycles)} cycles`,
      `${whole((1000 * latency_cycles) / clock_mhz)} ns at ${clock_mhz} MHz`,
    ),
    tile(
      ["Kernels per second ", badge(basis)],
      compact((1e6 * clock_mhz) / interval_cycles),
      `the core alone, at ${clock_mhz} MHz`,
    ),
  );
}

function resources(record) {
  const rows = Object.entries(CELLS).map(([cell, name]) => {
    const share = record.used[cell] / record.chip[cell];
    return [name, rounded(record.used[cell], 6), bar(share), percent(share)];
  });
  return [
    timing(record),
    table(["Cell", ["Used ", badge("estimated")], "", "Of the chip"], rows),
    h("small", "Counted by Yosys before placement, without the DMA. Vivado's counts will differ."),
  ];
}

function bench(record) {
  const rows = [...new Set(record.rows.map((row) => row.name))].map((name) => {
    const own = record.rows.filter((row) => row.name === name);
    const [first, last] = [own[0], own.at(-1)];
    const cell = (figure, note) => [figure, h("br"), h("small", note)];
    return [
      cell([name, " ", badge(first.basis)], `${first.platform.toUpperCase()}, ${first.span}`),
      cell(`${rounded(first.latency_us)} µs`, `batch ${whole(first.batch)}`),
      cell(compact(last.kernels_per_s), `batch ${whole(last.batch)}`),
    ];
  });
  const notes = [`CPU: ${record.cpu}.`, ...record.notes].map((note) => h("p.muted", note));
  return [
    record.verdict.map((text) => h("p", text)),
    table(["Method", "Latency", "Kernels per second"], rows),
    h("details", h("summary", "How it was measured"), h(".stack", notes)),
  ];
}

function verification(record, path) {
  const failed = record.failures.length;
  return [
    h(
      ".tiles",
      tile(
        ["Result ", badge("simulated")],
        failed ? "Failed" : "Passed",
        `${record.tests - failed} of ${record.tests} tests, ${record.core} core`,
        failed > 0,
      ),
      tile(["Vectors ", badge("simulated")], whole(record.vectors)),
      tile(
        ["Mismatches ", badge("simulated")],
        whole(record.mismatches),
        null,
        record.mismatches > 0,
      ),
    ),
    warnings([...record.failures, ...record.waveforms.map((file) => `Waveform: ${file}`)]),
    h(".row", link("", "Download the JUnit XML", `/api/${path}/download/results.xml`)),
  ];
}

function project(manifest, path) {
  return [
    timing(manifest),
    manifest.line && h("p", `The whole line, with valves on ${manifest.line.valves.join(", ")}.`),
    h("p.muted", "It holds no bitstream: Vivado makes that from the script."),
    h(".row", link(".primary", "Download the project", `/api/${path}/download/project.zip`)),
  ];
}

// Files and folders, from a drop or a chooser to the workspace.

import { call, patiently } from "./api.js";
import { button, counted, fill, h, problem, showError, whole } from "./dom.js";

const AT_ONCE = 3;
const BATCH = { files: 40, bytes: 8e6 }; // a request costs more than a small picture does
const CLUTTER = /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)/i;
const UNDER_WAY = "upload";

/**
 * The files become an item of `kind`, or join one, as `about()` says. `done` then gets its record.
 * A `slim` zone is a row of buttons. With `single`, it is one button of that label, for one file.
 */
export function dropZone(
  page,
  { title, hint, kind, about = () => ({}), done, slim, single, accept = "" },
) {
  const zone = h(single ? ".row" : slim ? ".drop.slim" : ".drop");
  const take = async (finding) => {
    try {
      const files = checked(await finding, page.workspace.limits);
      const asked = about();
      const item = await upload(
        files,
        kind,
        { ...asked, name: asked.name?.trim() || nameFor(files) },
        zone,
      );
      if (zone.isConnected) done(item);
      else if (location.hash === zone.hash) page.refresh();
      invite();
    } catch (error) {
      if (!zone.isConnected) showError(error);
      invite(error.name !== "AbortError" && error.message);
    }
  };
  zone.hash = location.hash;
  const chooser = (label, properties) => {
    const input = h("input", { type: "file", hidden: true, ...properties });
    input.onchange = () =>
      take([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
    return [button("", label, () => input.click()), input];
  };
  const invite = (refusal) => {
    if (single) return fill(zone, chooser(single, { accept }), problem(refusal));
    const buttons = [
      chooser("Choose files", { multiple: true }),
      chooser("Choose a folder", { webkitdirectory: true }),
    ];
    fill(
      zone,
      h("div", h(slim ? "h3" : "h2", title), h("p.muted", hint)),
      h(".row", buttons),
      problem(refusal),
    );
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
    if (!zone.querySelector("progress")) take(filesBelow(entries.filter(Boolean)));
  };
  invite();
  return zone;
}

export const clipChooser = (page, done) =>
  dropZone(page, {
    kind: "clips",
    single: "Open a picture or video",
    accept: "image/*,video/*",
    done,
  });

/** An upload that a reload cut off is thrown away, and the person is told. */
export async function reportLostUpload() {
  const lost = JSON.parse(sessionStorage.getItem(UNDER_WAY));
  if (!lost) return;
  const { discarded } = await patiently(() => call("DELETE", `uploads/${lost.key}`));
  sessionStorage.removeItem(UNDER_WAY);
  if (discarded)
    showError(
      new Error(
        `the upload of “${lost.name}” was interrupted, so none of it was kept; give it again`,
      ),
    );
}

async function filesBelow(entries) {
  const found = entries.map(async (entry) => {
    if (entry.isFile) {
      const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
      return { file, name: entry.fullPath.slice(1) };
    }
    const reader = entry.createReader();
    const children = [];
    for (;;) {
      const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!batch.length) return filesBelow(children);
      children.push(...batch);
    }
  });
  return (await Promise.all(found)).flat();
}

/** Refuses what the server would, before any of it is sent. */
function checked(found, limits) {
  const isProgram = (name) => limits.programs.some((end) => name.toLowerCase().endsWith(end));
  const files = found.filter(({ name }) => !CLUTTER.test(name) && !isProgram(name));
  if (!files.length)
    throw new Error("there are no pictures or tables in what was given; choose again");
  const large = files.find(({ file }) => file.size > limits.file_bytes);
  const cure = "split it, or use the command line";
  if (large)
    throw new Error(
      `${large.name}: is over the limit of ${limits.file_bytes / 1e9} GB for an upload; ${cure}`,
    );
  if (
    files.length > limits.files ||
    files.reduce((sum, { file }) => sum + file.size, 0) > limits.bytes
  ) {
    throw new Error(
      `this is over the limit of ${whole(limits.files)} files and ${limits.bytes / 1e9} GB; ${cure}`,
    );
  }
  return files;
}

function nameFor(files) {
  const tops = [...new Set(files.map(({ name }) => name.split("/")[0]))];
  return (
    tops
      .slice(0, 2)
      .map((top) => top.replace(/\.zip$/i, ""))
      .join(", ") + (tops.length > 2 ? ` and ${whole(tops.length - 2)} more` : "")
  );
}

function batches(files) {
  const all = [];
  let bytes = Infinity;
  for (const entry of files) {
    if (bytes + entry.file.size > BATCH.bytes || all.at(-1).length === BATCH.files) {
      all.push([]);
      bytes = 0;
    }
    all.at(-1).push(entry);
    bytes += entry.file.size;
  }
  return all;
}

async function upload(files, kind, about, zone) {
  const stopping = new AbortController();
  const progress = h("progress", { max: files.length, value: 0 });
  const title = h("strong", { role: "status" });
  const cancel = button("", "Cancel", () => stopping.abort());
  const copying = () => (title.textContent = `Copying ${counted(files.length, "file")}`);
  const lost = () =>
    (title.textContent = "No connection. Copying goes on when the workbench answers.");
  const send = (...request) =>
    patiently(() => call(...request, stopping.signal), lost).finally(copying);
  fill(zone, title, progress, cancel);
  copying();
  const { key } = await send("POST", "uploads", undefined);
  sessionStorage.setItem(UNDER_WAY, JSON.stringify({ key, name: about.name }));
  const queue = batches(files).values();
  const sender = async () => {
    for (const batch of queue) {
      const query = new URLSearchParams(
        batch.flatMap(({ file, name }) => [
          ["name", name],
          ["size", file.size],
        ]),
      );
      await Promise.all(batch.map(checkReadable));
      await send("PUT", `uploads/${key}?${query}`, new Blob(batch.map(({ file }) => file)));
      progress.value += batch.length;
    }
  };
  try {
    await Promise.all(Array.from({ length: AT_ONCE }, sender));
    cancel.disabled = true;
    return await send("POST", `uploads/${key}/${kind}`, { ...about, count: files.length });
  } finally {
    stopping.abort();
    sessionStorage.removeItem(UNDER_WAY);
    call("DELETE", `uploads/${key}`).catch(() => {}); // the server clears old ones too
  }
}

/** Sending a file that has gone would look like a lost connection. */
const checkReadable = ({ file, name }) =>
  file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${name}: can no longer be read; choose it again`);
    });

export function modelImporter(page, route) {
  const input = h("input", { type: "file", hidden: true, accept: ".json" });
  input.onchange = async () => {
    const [file] = input.files;
    await call("POST", `models?name=${encodeURIComponent(file.name)}`, file).then(
      (model) => page.go(route(model)),
      showError,
    );
    input.value = "";
  };
  return [button("", "Open a model file", () => input.click()), input];
}

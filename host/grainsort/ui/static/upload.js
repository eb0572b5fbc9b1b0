// Files and folders, from a drop or a chooser to the workspace.

import { call } from "./api.js";
import { button, counted, fill, h, showError, whole } from "./dom.js";

const AT_ONCE = 3;
const BATCH = { files: 40, bytes: 8e6 }; // a request costs more than a small picture does
const CLUTTER = /(^|\/)(\.|__MACOSX\/|thumbs\.db$|desktop\.ini$)/i;

/** The files go to the item at `path`, or to one that `create(name)` makes; `done(path)` follows. */
export function dropZone(page, { title, hint, path, create, done }) {
  const zone = h(".drop");
  const take = async (finding) => {
    try {
      const files = checked(await finding, page.workspace.limits);
      const target = path ?? (await create(nameFor(files)));
      await upload(files, target, zone).catch(async (error) => {
        // Part of a lot must not pass for the whole of it.
        await (path ? page.refresh() : call("DELETE", target));
        throw error;
      });
      await done(target);
    } catch (error) {
      showError(error);
    }
    invite();
  };
  const chooser = (label, properties) => {
    const input = h("input", { type: "file", hidden: true, ...properties });
    input.onchange = () =>
      take([...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name })));
    return [button("", label, () => input.click()), input];
  };
  const invite = () => {
    const { file_bytes, bytes, files } = page.workspace.limits;
    fill(
      zone,
      h("h2", title),
      h("p", hint),
      h(
        ".row",
        chooser("Choose files", { multiple: true }),
        chooser("Choose a folder", { webkitdirectory: true }),
      ),
      h(
        "small",
        `Up to ${file_bytes / 1e9} GB a file; ${whole(files)} files and ${bytes / 1e9} GB in all.`,
      ),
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
    tops.slice(0, 2).join(", ") + (tops.length > 2 ? ` and ${whole(tops.length - 2)} more` : "")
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

async function upload(files, path, zone) {
  const stopping = new AbortController();
  const progress = h("progress", { max: files.length, value: 0 });
  fill(
    zone,
    h("h2", `Copying ${counted(files.length, "file")}`),
    progress,
    button("", "Cancel", () => stopping.abort()),
  );
  const queue = batches(files).values();
  const sender = async () => {
    for (const batch of queue) {
      const query = new URLSearchParams(
        batch.flatMap(({ file, name }) => [
          ["name", name],
          ["size", file.size],
        ]),
      );
      await call(
        "PUT",
        `${path}/files?${query}`,
        new Blob(batch.map(({ file }) => file)),
        stopping.signal,
      );
      progress.value += batch.length;
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sender)).finally(() => stopping.abort());
}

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

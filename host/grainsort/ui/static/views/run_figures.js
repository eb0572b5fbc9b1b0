// The figures that a trial, the running line and a past run share.

import { badge, h, named, percent, table, tile, whole } from "../dom.js";

export const SPOILT =
  "The defects are made from your good kernels: some get a spot, and some are broken. Real ones may be harder to find.";
export const OTHERS = ["unknown", "clump", "border", "doubtful", "spotted"];

export function separationTiles({ removed, good_lost, purity, feed_purity, intervals }, note) {
  const label = (text) => [text, " ", badge("simulated")];
  const span = (ends) => `95 % interval: ${ends.map(percent).join(" to ")}`;
  return [
    tile(label("Defects removed"), percent(removed), note ?? span(intervals.removed)),
    tile(label("Good grain lost"), percent(good_lost), note ?? span(intervals.good_lost)),
    tile(label("Purity"), percent(purity), `from ${percent(feed_purity)} in the feed`),
  ];
}

/** What the run was told to eject. */
export function ejectRule({ reject, form }) {
  const others = OTHERS.filter((name) => !form.keep?.includes(name));
  const classes = (reject ?? form.reject ?? [])
    .map((name) => [h("strong", h("bdi", name)), ", "])
    .flat();
  const rest = others.length
    ? `whatever is ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(others)}`
    : "nothing else";
  return h("p.rule", "Set to eject ", classes, classes.length > 0 && "and ", rest, ".");
}

/** A run from release 0.1.0 did not count the two apart. */
export function ejectedTiles(figures) {
  const { fired, ejected, passed_disarmed: passed, total, border, was_armed } = figures;
  if (!fired)
    return tile(
      "To be ejected",
      whole(ejected),
      was_armed ? "with any that passed closed valves" : "but the valves were never armed",
    );
  return [
    tile(
      "Ejected",
      whole(ejected - passed),
      `${percent((ejected - passed) / (total + border || 1))} of all`,
    ),
    passed > 0 && tile("Not ejected", whole(passed), "passed while the valves were closed"),
  ];
}

export function ejectedTable({ fired, counts, border, reasons }, colours) {
  const seen = new Map([
    ...(Array.isArray(counts) ? counts : Object.entries(counts)),
    ["border", border],
  ]);
  const rows = fired.map(([name, count]) => [
    named(name, colours.get(name)),
    whole(seen.get(name)),
    whole(count),
  ]);
  const why = Object.entries(reasons ?? {}).filter(([, count]) => count > 0);
  return [
    table(["Class", "Seen", "Ejected"], rows),
    !reasons && h("small", "Each class includes its doubtful and spotted kernels."),
    why.length > 0 &&
      h(
        "small",
        `Of the unknown: ${why.map(([name, count]) => `${whole(count)} ${name}`).join(", ")}.`,
      ),
  ];
}

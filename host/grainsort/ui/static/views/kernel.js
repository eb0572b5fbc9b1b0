// A lot's scans beside one kernel's features and scores, where a person can correct its class.

import { call } from "../api.js";
import { bar, button, fill, h, named, rounded, table } from "../dom.js";
import { REASONS } from "../reasons.js";
import { Scans } from "../scans.js";
import { classOf } from "../viewer.js";

const NOT_CLASSIFIED = {
  clump: "Kernels that could not be separated. They are counted, but not classified.",
  border: "Cut by the picture's border, and left out.",
};

const fate = (dataSets) =>
  dataSets
    ? `Corrected, and kept for the next training of ${dataSets.map((name) => `“${name}”`).join(" and ")}.`
    : "Corrected, but no training will use this until the workspace has pictures of these classes.";

export function inspector(page, path, { grade: graded, learners }) {
  const colours = new Map(graded.colours);
  const isGoodOnly = graded.classes.length === 1;
  const panel = h(".stack.kernel");
  const scans = new Scans(page, path, graded.scans, colours, { onPick: show });

  function show(object) {
    if (!object) {
      fill(
        panel,
        h("h2", "Kernels"),
        h(
          "p.muted",
          "Click a kernel for its features and scores. Drag to move; scroll or pinch to zoom. Press a class under the picture to outline only that class.",
        ),
      );
      return;
    }
    fill(
      panel,
      h("h2", `Item ${object.item}: `, named(object.outcome, colours.get(object.outcome))),
      scans.viewer.portrait(object),
      object.scores
        ? [isGoodOnly ? reason(object) : [scores(object), correction(object)], features(object)]
        : h("p.muted", NOT_CLASSIFIED[object.outcome]),
    );
  }

  const reason = ({ why }) => why && h("p", h("strong", why), `: ${REASONS[why]}`);

  function scores(object) {
    const odds = object.scores.map((score) => Math.exp(score - Math.max(...object.scores)));
    const sum = odds.reduce((a, b) => a + b);
    const rows = graded.classes.map((name, index) => [
      h("bdi", name),
      bar(odds[index] / sum, colours.get(name)),
      rounded(object.scores[index]),
    ]);
    return [
      table(["Class", "", "Score"], rows),
      object.outcome === "unknown" &&
        h("small", "It is unlike the training kernels, so its scores are not reliable."),
    ];
  }

  function correction(object) {
    const choose = async (label) => {
      await call("PUT", `${path}/scans/${scans.index}/kernels/${object.item}`, { label });
      object.corrected = label === object.outcome ? null : label;
      scans.restyle();
      show(scans.viewer.picked);
    };
    const choice = (name) =>
      Object.assign(
        button("", named(name, colours.get(name)), () => choose(name)),
        { ariaPressed: String(classOf(object) === name) },
      );
    const note = object.corrected
      ? `${fate(learners[object.corrected])} This lot's report does not change.`
      : "If the class is wrong, press the right one.";
    return [
      h(
        ".legend.correct",
        graded.classes.map(choice),
        object.corrected && button("", "Undo", () => choose(null)),
      ),
      h("small", { role: "status" }, note),
    ];
  }

  function features(object) {
    const rows = graded.features.map((name, index) => {
      const [value, low, high] = [object.features[index], graded.low[index], graded.high[index]];
      const slack = 1e-4 * Math.abs(value); // values come rounded
      const outside = value < low - slack || value > high + slack;
      return [
        name.replaceAll("_", " "),
        h(outside ? "span.outside" : "span", rounded(value)),
        h("small", `${rounded(low, 2)} to ${rounded(high, 2)}`),
      ];
    });
    return h(".features", table(["Feature", "Value", "In training"], rows));
  }

  const next = button("", "Next most doubtful", () => {
    const { objects = [], picked } = scans.viewer;
    const ranked = objects.filter((object) => object.scores).sort((a, b) => a.margin - b.margin);
    if (ranked.length)
      scans.viewer.pick(ranked[(ranked.indexOf(picked) + 1) % ranked.length], true);
  });
  return h(".inspect", scans.element, h(".stack", next, panel));
}

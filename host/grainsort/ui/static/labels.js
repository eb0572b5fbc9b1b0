// What the page calls each option. Messages come from the commands, and are put in these words.

export const LABELS = {
  advance: "Rows per frame",
  aspect: "Pixel's aspect",
  bits: "Word length, in bits",
  board: "Board",
  confidence: "Sensitivity",
  core: "Core",
  coverage: "Chute's coverage",
  dark_objects: "Kernels are darker than the backing",
  decimal: "Table's decimal mark",
  defects: "Share of defects",
  delay: "Delay, in ms",
  device: "Device",
  dpi: "Scale, in dpi",
  encoder: "Encoder's counts per mm",
  encoding: "Table's encoding",
  features: "Feature sets",
  frame_valid: "The port takes",
  good_loss: "Sensitivity",
  groups: "Groups",
  hidden: "Hidden units",
  keep: "Eject",
  kernels: "Number of kernels",
  label: "Class column",
  line_rate: "Lines per second",
  mass: "Sample's mass, in grams",
  max_open: "Longest opening, in ms",
  model: "Kind of model",
  model_dpi: "Model's scale, in dpi",
  most_ejected: "Most ejected, in %",
  pace: "Lines shown a second",
  price: "Price",
  pulse: "Pulse, in ms",
  recipe: "Recipe",
  reject: "Eject",
  reject_band: "Most ejected, in %",
  ruler: "Bar in the pictures, in mm",
  seed: "Seed",
  sensitivity: "Sensitivity",
  separator: "Table's separator",
  shrink: "Shrink pictures by",
  source: "Source",
  speed: "Belt's usual speed, in m/s",
  threshold: "Grey level of the edge",
  trigger: "Time each line by the trigger pin",
  unsynchronised: "Allow arming without a trigger",
  valves: "Valves",
};

// Advice that means something else here than on the command line.
const PHRASES = [
  [
    /see what is found with: grainsort measure --annotate/g,
    "check that the kernels lie apart on a plain backing",
  ],
  [
    /(; train also takes pictures of good product alone, with|to learn from good product alone, add) --good-only/g,
    (_, start) =>
      `${start[0] === ";" ? "; " : ""}for good product alone, make a new data set of that kind`,
  ],
  [/--good-only/g, "teaching from good product"],
  [/--recipe line|--features stream \(or stream,histogram\)/g, "the recipe “Sorting line”"],
  [/--device sim/g, "the device “The virtual board”"],
  [/--optimise area/g, "“Search for the smallest hardware”"],
  [/(give|or) a smaller\s+--margin/g, "$1 no search for the smallest hardware"],
  [/, or build it as it is with --allow-disagreement/g, ""],
  [/, or give --spoil or --defects 0/g, ""],
  [/name them with --reject/g, "tick them under “Eject”"],
  [/(check --threshold), or give --backing/g, "$1 and --dark-objects"],
  [/leave out --threshold and --aspect, or /g, ""],
  [/, and give --references/g, " in the workspace"],
  [
    /\(?--(dpi|model-dpi|advance) (-?[\d.,]+ (?:if|for))/g,
    (all, _, rest) => `${all[0] === "(" ? "(" : ""}${rest}`,
  ],
  [/\bleave out (--(?!trigger)[a-z-]+)/g, "clear $1"],
  [/\bleave out --trigger/g, "untick --trigger"],
  [
    /\b(give|with) --(trigger|unsynchronised)/g,
    (_, verb, name) => `${verb === "give" ? "tick" : verb} --${name}`,
  ],
];

/** A command in backticks is meant for a terminal, and stays. */
export function reworded(text) {
  for (const [phrase, instead] of PHRASES) text = text.replace(phrase, instead);
  return text.replace(
    /`[^`]*`|(?<=^|[\s(])--([a-z][a-z-]*[a-z])(?![\w./-]*\.\w)/g,
    (all, option) => {
      const label = LABELS[option?.replaceAll("-", "_")];
      return label ? `“${label}”` : all;
    },
  );
}

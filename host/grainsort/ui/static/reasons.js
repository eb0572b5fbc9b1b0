// Why the line ejects an object, other than for its class.

export const REASONS = {
  spotted: "it has more dark or odd pixels than good kernels have.",
  "off-colour": "its colour or its contrast is unusual.",
  broken: "it is too short for its width and colour.",
  misshapen: "it is too long, too wide or too narrow.",
  foreign: "it differs clearly in both colour and size.",
  doubtful: "its class is less certain than the sensitivity asks.",
  unknown: "it is unlike the kernels that the model learnt.",
  clump: "these are kernels that could not be separated.",
  border: "it is cut by the edge of the picture.",
};

// Okabe and Ito's, as for the classes.
export const REASON_COLOURS = [
  ["spotted", "#f0e442"],
  ["off-colour", "#e69f00"],
  ["broken", "#56b4e9"],
  ["misshapen", "#009e73"],
  ["foreign", "#cc79a7"],
];

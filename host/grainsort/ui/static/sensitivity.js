// The one control of how much the line ejects.

import { call } from "./api.js";
import { h, rounded, showError } from "./dom.js";

const share = (value) => `${rounded(100 * value)}\u00a0%`;

export const sensitivityText = (isGoodOnly, value) =>
  isGoodOnly
    ? `About ${share(value)} of the good kernels may be called bad`
    : value > 0.5
      ? `A kernel is doubtful unless its class is ${share(value)} certain`
      : "No kernel is doubtful";

export const sensitivityOf = (model) => model.setting?.sensitivity ?? model.good_loss ?? 0.5;

/** The line starts with it from now on. */
export const keepSensitivity = (model, sensitivity) =>
  call("PUT", `models/${model.key}/setting`, { sensitivity }).then(
    () => (model.setting = { sensitivity }),
  );

/** `turned` follows the hand. `chosen` comes when it lets go; if that fails, the control goes back. */
export function sensitivityControl(
  { good_loss, sensitivities: steps },
  value,
  { turned = () => {}, chosen },
) {
  const input = h("input", {
    type: "range",
    min: 0,
    max: steps.length - 1,
    ariaLabel: "Sensitivity",
  });
  const meaning = h("output");
  let isHeld = false;
  const describe = (shown) =>
    (input.ariaValueText = meaning.textContent = sensitivityText(good_loss, shown));
  const show = (actual) => {
    value = actual;
    if (isHeld) return;
    const distances = steps.map((step) => Math.abs(step - actual));
    input.value = distances.indexOf(Math.min(...distances));
    describe(actual);
  };
  let sending = Promise.resolve(); // in order, so that the last choice is the one that holds
  input.oninput = () => {
    isHeld = true;
    describe(steps[input.value]);
    turned(steps[input.value]);
  };
  input.onchange = () => {
    const wanted = steps[input.value];
    sending = sending
      .then(() => chosen(wanted))
      .then(() => (value = wanted), showError)
      .then(() => {
        if (wanted !== steps[input.value]) return;
        isHeld = false;
        show(value);
        turned(value);
      });
  };
  show(value);
  const ends = h(".ends", h("small", "Ejects less"), h("small", "Ejects more"));
  const element = h(".sensitivity", h(".row", h("strong", "Sensitivity"), meaning), input, ends);
  return { element, show, current: () => steps[input.value] };
}

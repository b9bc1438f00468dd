// Numbers, dates and labels as they are shown.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const score = (value) => value.toFixed(2);
export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Never rounds to 0% or 100%, which would promise too much. */
export function percent(share) {
  if (share == null) return "–";
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(share * 100)}%`;
}

/** Spell a label as the service will. */
export const cleanLabel = (text) => text.normalize("NFC").trim();
export const LONGEST_LABEL = 200;

/** Name a version's recognizer. */
export const recognizer = ({ method, features, preset }) =>
  `${method} on ${features}${preset ? `, ${preset} preset` : ""}`;

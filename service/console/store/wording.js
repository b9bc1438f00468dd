// The service words its messages for programmers. Here they are put as a user of the console would act on them.

const BY_CODE = {
  changed_meanwhile: "This was changed elsewhere just now, so your change was not made. Look again, then repeat it.",
  no_such_model: "This model has no pictures yet, or it has been deleted.",
  not_trained: "This model is not trained yet. Press Train first.",
  no_such_image: "That picture is not stored here: it was deleted, or the model came without its pictures.",
  no_such_version: "That version is no longer kept.",
  no_regions: "This camera has no regions yet. Draw them first.",
  examples_missing: "This model was imported without its pictures, so training would forget its objects.",
  model_exists: "There is a model of this name already.",
  foreign_origin:
    "The service takes this page for another site's. A proxy in front of it must pass the Host header on, with its port.",
};

const SETTINGS = {
  false_accept_rate: "“False accepts”",
  false_reject_rate: "“Good parts failed”",
  per_label_thresholds: "“Calibrate a threshold for each object”",
  any_rotation: "“Objects lie”",
  square_mm: "“A square's side”",
};

const PHRASES = [
  [/Say what it shows: add \?label=.*?distractor\./g, "Choose the object that it shows, then add it again."],
  [/Add some with POST \S+/g, "Add some on the Teach screen."],
  [/send \{\} to PUT \S+ to use the calibrated ones/g, "go back to the calibrated ones on the Tune screen"],
  [/Set those to null, or start from the defaults with .*/g, "Change them under Advanced, on the Train screen."],
  [/say so with --empty-scenes/g, "tick “Pictures with no boxes show none of the objects”"],
  [/use --check/g, "add it under Check pictures"],
  [/teach the folder itself with `robosight teach`/g, "drop the folder itself"],
  [/`robosight evaluate` measures that/g, "Add some under Bad parts"],
  [/a file from `robosight export` or GET \S+/g, "a file that Export gave,"],
  [/Send the file as the body \(curl.*/g, "Choose another file."],
  [/Train it with \{"inspect": true\}/g, "Tick “Also inspect parts” under Advanced, and train"],
  [
    /It was trained with \{"detect": false\}.*/g,
    "Tick “Also learn to find objects in scenes” under Advanced, and train.",
  ],
  [/The active version still answers\. /g, ""],
  [/\{"(features|method|preset)": "([\w-]+)"\}/g, "the $1 “$2” (under Advanced)"],
  [/\{"any_rotation": true\}/g, "“any angle” (under Advanced)"],
  [/ with `robosight calibration --camera \S+ --landmarks`/g, " on the Cameras screen"],
  [/and run `robosight calibrate-table`/g, "and measure the table"],
  [/Run `robosight calibrate-camera`(?: first)?, or PUT \S+/g, "Measure the lens first."],
  [/first DELETE \S+\/table\./g, "forget the table first."],
  [/\bas background\b/g, "as a distractor"],
  [/, image \d+\)/g, ")"],
  // Any other sentence that names a route or a query is of no use here.
  [/(?<=[.!?] )(?:(?!\. ).)*(?:\/v1\/|\/docs|\?[a-z_]+=|\bcurl\b).*?(?:\.(?= |$)|$) ?/g, ""],
  [new RegExp(`\\b(${Object.keys(SETTINGS).join("|")})\\b`, "g"), (name) => SETTINGS[name]],
  [/: Input should be/g, " must be"],
  [/`([^`]+)`/g, "“$1”"],
];

/** Reword an error, a reason, a note or a line of advice. */
export function inConsoleWords(text, code) {
  if (Object.hasOwn(BY_CODE, code)) return BY_CODE[code];
  return PHRASES.reduce((so, [pattern, words]) => so.replace(pattern, words), text).trim();
}

// Requests for this very model, in curl and in Python. They read the key from the environment.

import { url } from "../api.js";

const PICTURE = "picture.jpg";
const VECTOR = "vector.json";
const shellText = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const pythonText = JSON.stringify;
const ON_MATCH = ['if answer.status == "match":', "    print(answer.label, answer.score)"];

/** Give `{title, about, curl, python}` for each thing that a robot may do with `model`. `camera` may be empty. */
export function snippets({ address, model, camera, needsKey }) {
  function curl(path, query, ...options) {
    const key = needsKey ? ['-H "Authorization: Bearer $ROBOSIGHT_API_KEY"'] : [];
    const target = shellText(url(address + path, { model: model.name, ...query }));
    return [`curl ${target}`, ...key, ...options].join(" \\\n  ");
  }
  function python(...lines) {
    const client = `robot = Client(${pythonText(address.slice(0, -1))}, model=${pythonText(model.name)})`;
    const json = lines.some((line) => line.includes("json.load")) ? ["import json"] : [];
    return [...json, "from robosight import Client", "", client, ...lines].join("\n");
  }
  const write = { curl, python };
  const questions = model.holds_vectors ? [classifyVector(write)] : pictureQuestions(write, model, camera);
  return [...questions, !model.examples_missing && teaching(write, model)].filter(Boolean);
}

function pictureQuestions({ curl, python }, model, camera) {
  const file = `--data-binary @${PICTURE}`;
  const live = `camera=${pythonText(camera)}`;
  return [
    {
      title: "Classify a picture",
      about: "The label is null unless the status is “match”.",
      curl: curl("v1/classify", {}, file),
      python: python(`answer = robot.classify("${PICTURE}")`, ...ON_MATCH),
    },
    camera && {
      title: `Classify what “${camera}” sees`,
      about: "The answer is for a frame that was captured after the request arrived.",
      curl: curl("v1/classify", { camera }, "-X POST"),
      python: python(`answer = robot.classify(${live})`, ...ON_MATCH),
    },
    model.can_detect && {
      title: "Find every object",
      about: "Each comes with its box, its centre and the angle of its long axis.",
      curl: curl("v1/detect", {}, file),
      python: python(
        `for thing in robot.detect("${PICTURE}").objects:`,
        "    print(thing.label, thing.center, thing.angle)",
      ),
    },
    model.inspects && {
      title: "Inspect a part",
      about: "The status is “pass” or “fail”, and each defect comes with its box.",
      curl: curl("v1/inspect", {}, file),
      python: python(
        `verdict = robot.inspect("${PICTURE}")`,
        "print(verdict.status, [defect.box for defect in verdict.defects])",
      ),
    },
    camera &&
      model.can_detect && {
        title: `Pick what “${camera}” sees`,
        about:
          "Positions are in metres, best pick first. Calibrate the camera first. If it gives no depth, add part_height in metres.",
        curl: curl("v1/pick", { camera }, "-X POST"),
        python: python(
          `found = robot.pick(${live})`,
          "for pick in found.picks:",
          "    print(pick.label, found.frame_id, pick.position, pick.orientation)",
          'print("left out:", found.left_out)',
        ),
      },
    camera && {
      title: `Watch “${camera}”`,
      about: "One event whenever an object appears, changes or is gone.",
      curl: curl("v1/watch", { camera }, "--no-buffer"),
      python: python(`for event in robot.cameras.watch(${pythonText(camera)}):`, "    print(event.type, event.label)"),
    },
  ];
}

const classifyVector = ({ curl, python }) => ({
  title: "Classify a vector",
  about: `${VECTOR} holds {"vector": [0.5, null, 2]}, as long as the taught ones, with null where a feature is missing.`,
  curl: curl("v1/classify", {}, "-H 'Content-Type: application/json'", `--data-binary @${VECTOR}`),
  python: python(`answer = robot.classify_vector(json.load(open("${VECTOR}"))["vector"])`, ...ON_MATCH),
});

/** Its file and its label are its own, so that pasting it after the others cannot spoil a taught object. */
function teaching({ curl, python }, model) {
  let label = "new object";
  for (let number = 2; model.labels.some((item) => item.label === label); number++) label = `new object ${number}`;
  const vectors = model.holds_vectors;
  const file = vectors ? "new-object.json" : "new-object.jpg";
  const teach = vectors
    ? `robot.teach_vectors("${label}", json.load(open("${file}"))["vectors"])`
    : `robot.teach("${label}", "${file}")`;
  const add = curl(vectors ? "v1/vectors" : "v1/images", { label }, "--fail", `--data-binary @${file}`);
  return {
    title: "Teach and train",
    about:
      `Put your own label and file in${vectors ? ', which holds {"vectors": [[…], […]]}' : ""}. ` +
      "The version before goes on answering until the new one is ready.",
    curl: `${add} &&\n${curl("v1/train", {}, "-X POST")}`,
    python: python(teach, "print(robot.train().report.accuracy)"),
  };
}

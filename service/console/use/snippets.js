// Requests for this very model, in curl and in Python. They read the key from the environment.

import { url } from "../api.js";

const PICTURE = "picture.jpg";
const shellText = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const pythonText = JSON.stringify;

/** Give `{title, about, curl, python}` for each thing that a robot may do. `camera` may be undefined. */
export function snippets({ address, model, label, camera, needsKey }) {
  function curl(path, query, ...options) {
    const key = needsKey ? ['-H "Authorization: Bearer $ROBOSIGHT_API_KEY"'] : [];
    return [`curl ${shellText(url(address + path, { model, ...query }))}`, ...key, ...options].join(" \\\n  ");
  }
  function python(...lines) {
    const client = `robot = Client(${pythonText(address.slice(0, -1))}, model=${pythonText(model)})`;
    return ["from robosight import Client", "", client, ...lines].join("\n");
  }
  const file = `--data-binary @${PICTURE}`;
  const onMatch = ['if answer.status == "match":', "    print(answer.label, answer.score)"];

  return [
    {
      title: "Classify a picture",
      about: "The label is null unless the status is “match”.",
      curl: curl("v1/classify", {}, file),
      python: python(`answer = robot.classify("${PICTURE}")`, ...onMatch),
    },
    camera && {
      title: `Classify what “${camera}” sees`,
      about: "The answer is for a frame that was captured after the request arrived.",
      curl: curl("v1/classify", { camera }, "-X POST"),
      python: python(`answer = robot.classify(camera=${pythonText(camera)})`, ...onMatch),
    },
    {
      title: "Find every object",
      about: "Each comes with its box, its centre and the angle of its long axis.",
      curl: curl("v1/detect", {}, file),
      python: python(
        `for thing in robot.detect("${PICTURE}").objects:`,
        "    print(thing.label, thing.center, thing.angle)",
      ),
    },
    camera && {
      title: `Watch “${camera}”`,
      about: "One event whenever an object appears, changes or is gone.",
      curl: curl("v1/watch", { camera }, "--no-buffer"),
      python: python(`for event in robot.cameras.watch(${pythonText(camera)}):`, "    print(event.type, event.label)"),
    },
    {
      title: "Teach and train",
      about: "The version before goes on answering until the new one is ready.",
      curl: `${curl("v1/images", { label }, file)}\n${curl("v1/train", {}, "-X POST")}`,
      python: python(`robot.teach(${pythonText(label)}, "${PICTURE}")`, "print(robot.train().report.accuracy)"),
    },
  ].filter(Boolean);
}

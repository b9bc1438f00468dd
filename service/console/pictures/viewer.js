// The live picture, with the choice of its source. The choice holds from one screen to the next.

import { state } from "../state.js";
import { fill, h, refill } from "../ui/dom.js";
import { button, emptyState, loading, segments } from "../ui/parts.js";
import { childOf } from "../ui/timing.js";
import { cameraFeed, INSECURE, webcamFeed } from "./feeds.js";
import { Stage } from "./stage.js";

// A camera's name has no colon.
const WEBCAM = ":webcam";
const OFF = ":off";
const FILE = ":file";
let remembered = null;

/** Fires "change" when the source changes, or frames start or stop coming. */
export class Viewer extends EventTarget {
  stage = new Stage();
  picker = h("div.picker");
  #cover = h("div.cover");
  element = h("div.viewer", this.stage.element, this.#cover);
  /** The frame on show, `{width, height, file}`, or null. */
  frame = null;
  paused = false;
  #source;
  #feed;
  #signal;
  #whileOff;

  /** `whileOff` is the text beside the webcam's button while there is no source. */
  constructor(signal, whileOff) {
    super();
    this.#signal = signal;
    this.#whileOff = whileOff;
    this.#choose(remembered ?? state.cameras[0]?.name ?? OFF);
  }

  /** The service's camera that is chosen, if it is one. */
  get camera() {
    return this.#source.startsWith(":") ? null : this.#source;
  }

  get isLive() {
    return ![OFF, FILE].includes(this.#source);
  }

  async showFile(file) {
    const { signal } = this.#switchTo(FILE);
    const image = await createImageBitmap(file).catch(() => null);
    if (signal.aborted) return;
    if (image) this.stage.draw(image);
    const unseen =
      !image && emptyState("teach", file.name, "This browser cannot show the file, so only the service reads it.");
    this.#show({ width: image?.width, height: image?.height, file: async () => file }, unseen);
    image?.close();
  }

  #choose(source) {
    remembered = source;
    const { signal } = this.#switchTo(source);
    const onFrame = (frame) => {
      if (this.paused && this.frame) return;
      this.stage.draw(frame.image);
      this.#show(frame);
    };
    const onFault = (title, advice) => {
      const retry = source === WEBCAM && isSecureContext && button("Try again", () => this.#choose(WEBCAM));
      if (this.#cover.querySelector("p:not(.loading)")?.textContent !== advice)
        this.#show(null, emptyState("alert", title, advice, retry));
    };
    if (source === WEBCAM) webcamFeed(signal, onFrame, onFault);
    else if (source !== OFF) cameraFeed(source, signal, onFrame, onFault);
    else if (!isSecureContext) this.#show(null, emptyState("camera", "No camera is on", INSECURE));
    else {
      const start = button("Use the webcam", () => this.#choose(WEBCAM), { symbol: "camera" });
      this.#show(null, emptyState("camera", "No camera is on", this.#whileOff, start));
    }
  }

  #switchTo(source) {
    this.#feed?.abort();
    this.#source = source;
    this.paused = false;
    const choices = [...state.cameras.map(({ name }) => [name, name]), [WEBCAM, "Webcam"], [OFF, "Off"]];
    refill(
      this.picker,
      segments("Source", choices, source, (chosen) => this.#choose(chosen)),
    );
    this.#show(null, loading());
    return (this.#feed = childOf(this.#signal));
  }

  #show(frame, cover) {
    const changed = !frame || !this.frame;
    this.frame = frame;
    if (!changed) return;
    fill(this.#cover, cover);
    fill(this.stage.overlay);
    this.stage.element.hidden = Boolean(cover);
    this.dispatchEvent(new Event("change"));
  }
}

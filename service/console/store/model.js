// The store: one model as the service has it now. A screen is drawn for one of these, and acts only through it.

import { call, get, url } from "../api.js";
import { repeat } from "../ui/timing.js";
import { holdsLabel, Label } from "./label.js";

const DEFAULT_MODEL = "default";
const REFRESH_MS = 1000;
const WHILE_TRAINING_MS = 300;
const STALLED_MS = 3000;
const GIVE_UP_MS = 8000;
const STALLED = "The service is not answering, so what you see may be out of date.";
const UNKNOWN_OUTCOME = "The change may or may not have been made: look once the service is back.";

/** A model before anything is taught, which exists only here. */
const UNMADE = {
  created_at: null,
  etag: null,
  revision: 0,
  version: null,
  stale: false,
  images: { example: 0, background: 0, scene: 0, calibration: 0, check: 0, bad: 0, "bad-check": 0 },
  labels: [],
  versions: [],
  renamings: [],
  thresholds_tag: null,
  can_detect: false,
  holds_vectors: false,
  examples_missing: false,
};

/** What `follow` can wait for. */
const TOPICS = {
  pictures: (model) => model.etag,
  thresholds: (model) => model.thresholds_tag,
  active: (model) => [model.active?.version, model.active?.created_at],
  versions: (model) => model.versions,
  review: (model) => model.review_tag,
  cameras: (model) => model.cameras_tag,
};

const alphabetical = new Intl.Collator(undefined, { numeric: true }).compare;
const imageCount = ({ images }) => Object.values(images).reduce((sum, number) => sum + number);

/** Give the address of any model's screen. */
export const linkTo = (name, screen) => `#/${name}/${screen}`;

/** It has the fields of GET /v1/overview, with those of `details` among them. */
export class Model {
  models = [];
  cameras = [];
  job = null;
  /** Objects that have a name and no picture yet. The service keeps an object only through its pictures. */
  drafts = new Set();
  /** Why the service cannot be followed just now. */
  fault = null;
  /** Goes up with each change but the mere adding of pictures, after which a list of them only grows at its end. */
  edits = 0;
  #changes = new EventTarget();
  #lastAsked = 0;
  #lastAnswered = 0;

  /** Give the name of the model that a robot gets when it names none, or else of the first. */
  static async firstName(signal) {
    const { models } = await get("v1/overview", {}, { signal, timeout: GIVE_UP_MS });
    return models.includes(DEFAULT_MODEL) ? DEFAULT_MODEL : (models[0] ?? DEFAULT_MODEL);
  }

  constructor(name) {
    Object.assign(this, UNMADE, { name });
  }

  /** The service has answered at least once. */
  get loaded() {
    return this.#lastAnswered > 0;
  }

  /** The version that answers, as GET /v1/versions lists it. */
  get active() {
    return this.versions.find((version) => version.active);
  }

  get inspects() {
    return Boolean(this.active?.settings.inspect);
  }

  get isTraining() {
    return ["queued", "running"].includes(this.job?.state);
  }

  get imageCount() {
    return imageCount(this);
  }

  get taughtLabels() {
    return this.labels.filter((item) => item.images + item.boxes > 0);
  }

  /** The names of the objects, with or without pictures, in the reader's alphabetical order. */
  get objectNames() {
    return [...new Set([...this.taughtLabels.map((item) => item.label), ...this.drafts])].sort(alphabetical);
  }

  /** Hold on to an object by its name of today, or by the name that a `version` has for it. */
  label(name, version) {
    if (name instanceof Label) return name;
    const renamed = this.versions.find((one) => one.version === version)?.renamed ?? {};
    return Object.hasOwn(renamed, name)
      ? new Label(this, renamed[name] ?? name, !renamed[name])
      : new Label(this, name);
  }

  /** Give the address of one of this model's screens. */
  link(screen) {
    return linkTo(this.name, screen);
  }

  url(path, query) {
    return url(path, { model: this.name, ...query });
  }

  /** Send any request about this model. A change goes through `change` or `changing`. */
  call(method, path, query, request) {
    return call(method, path, { model: this.name, ...query }, request);
  }

  get(path, query, request) {
    return this.call("GET", path, query, request);
  }

  /** Ask a question. */
  post(path, query, request) {
    return this.call("POST", path, query, request);
  }

  /** Make a change. Held labels are brought up to date before it, and the store after it. */
  change(method, path, query, request) {
    return this.changing(() => this.call(method, path, query, request), [query, request?.json, request?.fields]);
  }

  /** The same for any `work`, such as several calls, or one to a route that takes no model. It sends `held`. */
  async changing(work, held) {
    if (holdsLabel(held)) await this.#read();
    let result;
    try {
      result = await work();
    } catch (error) {
      if (error.unanswered) error.message += ` ${UNKNOWN_OUTCOME}`;
      else await this.refresh();
      throw error;
    }
    await this.refresh();
    return result;
  }

  /** Run `render` now, and again whenever what `select` gives has changed, until `signal` aborts. */
  watch(signal, select, render) {
    let before;
    const check = () => {
      const now = JSON.stringify([select()]);
      if (now === before) return;
      before = now;
      render();
    };
    this.#changes.addEventListener("change", check, { signal });
    check();
  }

  /** Run `load` now, whenever one of the `TOPICS` changes, and when the service is back after a fault. */
  follow(signal, topics, load) {
    let outages = 0;
    let down = false;
    const select = () => {
      outages += down && !this.fault;
      down = Boolean(this.fault);
      return [outages, topics.map((topic) => TOPICS[topic](this))];
    };
    this.watch(signal, select, load);
  }

  /** Tell the watchers of something that changed in the page alone. */
  notify() {
    this.#changes.dispatchEvent(new Event("change"));
  }

  /** Follow the service until `signal` aborts. */
  keepFresh(signal) {
    let askedAt = -Infinity;
    repeat(signal, WHILE_TRAINING_MS, async () => {
      if (!this.isTraining && performance.now() - askedAt < REFRESH_MS - WHILE_TRAINING_MS / 2) return;
      askedAt = performance.now();
      await this.refresh();
    });
  }

  /** Read the service now. It never throws: a failure becomes `fault`. */
  refresh() {
    return this.#read().catch(() => {});
  }

  async #read() {
    const turn = ++this.#lastAsked;
    const report = (fault) => {
      if (turn < this.#lastAnswered) return;
      this.fault = fault;
      this.notify();
    };
    const stall = setTimeout(() => report(this.fault ?? STALLED), STALLED_MS);
    let overview;
    try {
      overview = await this.get("v1/overview", { known: this.etag }, { timeout: GIVE_UP_MS });
    } catch (error) {
      report(error.unanswered ? STALLED : error.message);
      throw error;
    } finally {
      clearTimeout(stall);
    }
    if (turn < this.#lastAnswered) return;
    this.#lastAnswered = turn;
    const { etag, details, ...around } = overview;
    if (details || !etag) this.#take(details ?? UNMADE);
    Object.assign(this, around);
    report(null);
  }

  #take(details) {
    const added = imageCount(details) - imageCount(this);
    if (details.revision - this.revision !== added || details.created_at !== this.created_at) this.edits++;
    const drafts = [...this.drafts].map((name) => this.label(name));
    Object.assign(this, details);
    this.drafts = new Set(drafts.map((label) => label.name));
  }
}

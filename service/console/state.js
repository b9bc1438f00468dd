// What every screen shares: the service's models and cameras, and the model that is open.

import { get } from "./api.js";

const DEFAULT_MODEL = "default";

export const state = {
  models: [],
  cameras: [],
  /** The open model, as GET /v1/labels gives it. Before anything is taught it exists only here. */
  model: emptyModel(DEFAULT_MODEL),
  /** The open model's latest training. */
  job: null,
  /** Objects that have a name and no picture yet. The service keeps an object only through its pictures. */
  drafts: new Set(),
  /** Counts the changes that this page has made to stored pictures, for lists of them to reload by. */
  edits: 0,
  /** Why the last refresh failed. */
  fault: null,
};

const changes = new EventTarget();
let lastAsked = 0;
let lastShown = 0;

function emptyModel(name) {
  const images = { example: 0, background: 0, scene: 0, calibration: 0 };
  return { name, version: null, stale: false, images, labels: [] };
}

export function notify() {
  changes.dispatchEvent(new Event("change"));
}

/** Run `render` now, and again whenever what `select` gives has changed, until `signal` aborts. */
export function watch(signal, select, render) {
  let before;
  const check = () => {
    const now = JSON.stringify([select()]);
    if (now === before) return;
    before = now;
    render();
  };
  changes.addEventListener("change", check, { signal });
  check();
}

/** Open a model, by default the one that a robot gets when it names none. */
export async function openModel(name, signal) {
  const { models } = await get("v1/models", {}, { signal });
  name ??= (models.find((model) => model.name === DEFAULT_MODEL) ?? models[0])?.name ?? DEFAULT_MODEL;
  Object.assign(state, { model: emptyModel(name), job: null, drafts: new Set() });
  await refresh();
}

/** Read everything again. It never throws: a failure becomes `state.fault`. */
export async function refresh() {
  const { name } = state.model;
  const turn = ++lastAsked;
  let news;
  try {
    // Jobs come first, so that one that is done never stands beside the version before it.
    const { jobs } = await get("v1/jobs");
    const [{ models }, { cameras }] = await Promise.all([get("v1/models"), get("v1/cameras")]);
    const exists = models.some((model) => model.name === name);
    const model = exists ? await get("v1/labels", { model: name }) : emptyModel(name);
    const job = (exists && jobs.find((job) => job.model === name)) || null;
    news = { models, cameras, model, job, fault: null };
  } catch (error) {
    news = { fault: error.message };
  }
  if (turn < lastShown || name !== state.model.name) return;
  lastShown = turn;
  Object.assign(state, news);
  notify();
}

/** Give a query for the open model. */
export const ofModel = (query) => ({ model: state.model.name, ...query });

export const taughtLabels = () => state.model.labels.filter((item) => item.images + item.boxes > 0);

/** Give the names of the objects, with or without pictures, in the reader's alphabetical order. */
export function objectNames() {
  const names = new Set([...taughtLabels().map((item) => item.label), ...state.drafts]);
  return [...names].sort(new Intl.Collator(undefined, { numeric: true }).compare);
}

export const isTraining = () => ["queued", "running"].includes(state.job?.state);

/** Give the address of a screen. */
export const link = (screen, model = state.model.name) => `#/${model}/${screen}`;

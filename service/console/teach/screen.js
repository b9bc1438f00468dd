// Teach: the objects, the pictures of the chosen one, and the camera.

import { acceptDrops } from "../ui/drop.js";
import { h } from "../ui/dom.js";
import { objectList } from "./objects.js";
import { recorder } from "./recorder.js";
import { shelf } from "./shelf.js";
import { upload } from "./upload.js";

export function teachScreen(signal) {
  const screen = h("div.teach", objectList(signal), recorder(signal), shelf(signal));
  acceptDrops(screen, signal, upload);
  return screen;
}

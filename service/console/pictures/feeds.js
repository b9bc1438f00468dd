// Where live frames come from: a camera of the service, or this browser's webcam.
//
// A feed calls `onFrame({image, width, height, file})` and `onFault(title, advice)` until `signal` aborts.
// `image` can be drawn on a canvas during the call, and `file()` gives the frame as a JPEG.

import { get } from "../api.js";
import { h } from "../ui/dom.js";
import { repeat, sleep } from "../ui/timing.js";

const FRAME_MS = 80;
const RETRY_MS = 1000;
const JPEG_QUALITY = 0.92;
const WEBCAM_ADVICE = {
  NotAllowedError: "The browser was refused the webcam. Allow it from the address bar, then try again.",
  NotFoundError: "This device has no webcam. Plug one in, or use picture files.",
  NotReadableError: "Another program is using the webcam, perhaps the service itself. Close it, then try again.",
};
export const INSECURE =
  "Browsers allow the webcam only on localhost or HTTPS. Use picture files, or run " +
  `ssh -L 8000:localhost:${location.port || 80} ${location.hostname} and open localhost:8000.`;

function named(blob, source) {
  return new File([blob], `${source}-${new Date().toISOString().replace(/\D/g, "")}.jpg`, { type: blob.type });
}

/** Snapshots rather than the MJPEG preview: each can be classified and taught, and a fault has its text. */
export function cameraFeed(camera, signal, onFrame, onFault) {
  const path = `v1/cameras/${camera}`;
  let live = false;
  repeat(signal, FRAME_MS, async () => {
    try {
      if (!live) {
        const { status, fault } = await get(path, {}, { signal });
        if (fault) throw new Error(fault.detail);
        if (status !== "live") return;
        live = true;
      }
      const blob = await get(`${path}/snapshot`, { fresh: false }, { signal });
      const image = await createImageBitmap(blob);
      if (!signal.aborted)
        onFrame({ image, width: image.width, height: image.height, file: async () => named(blob, camera) });
      image.close();
    } catch (error) {
      if (signal.aborted) return;
      live = false;
      onFault(`No picture from “${camera}”`, `${error.message} The picture returns by itself when the camera does.`);
      await sleep(RETRY_MS);
    }
  });
}

export async function webcamFeed(signal, onFrame, onFault) {
  const fail = (advice) => signal.aborted || onFault("The webcam is not available", advice);
  if (!isSecureContext) return fail(INSECURE);
  const video = h("video", { playsinline: true });
  video.muted = true;
  let track;
  try {
    video.srcObject = await navigator.mediaDevices.getUserMedia({
      video: { width: 640, height: 480, facingMode: "environment" },
    });
    [track] = video.srcObject.getVideoTracks();
    if (signal.aborted) return track.stop();
    signal.addEventListener("abort", () => track.stop());
    await video.play();
  } catch (error) {
    return fail(WEBCAM_ADVICE[error.name] ?? error.message);
  }
  track.addEventListener("ended", () => fail("It was unplugged or switched off. Reconnect it, then try again."));
  const canvas = h("canvas");
  const file = () =>
    new Promise((resolve) => canvas.toBlob((blob) => resolve(named(blob, "webcam")), "image/jpeg", JPEG_QUALITY));
  repeat(signal, FRAME_MS, () => {
    const { videoWidth: width, videoHeight: height } = video;
    if (track.readyState !== "live" || !width) return;
    Object.assign(canvas, { width, height }).getContext("2d").drawImage(video, 0, 0);
    onFrame({ image: canvas, width, height, file });
  });
}

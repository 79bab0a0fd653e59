// The ways that an image comes in: chosen, dropped, pasted or photographed.

import { byId } from "./dom.js";

export function watchSources(take, complain) {
  function takeFirst(files) {
    if (files.length) take(files[0], files.length > 1 ? `Only the first of ${files.length} files was read.` : "");
  }

  for (const input of [byId("file"), byId("capture")]) {
    input.onchange = () => {
      takeFirst([...input.files]);
      input.value = ""; // so that the same file can be chosen again
    };
  }
  byId("choose").onclick = byId("empty").onclick = () => byId("file").click();

  // A phone has a camera app. A computer gets a live view, where the browser allows one.
  const phone = matchMedia("(pointer: coarse)").matches;
  byId("photograph").hidden = !phone && !navigator.mediaDevices;
  byId("photograph").onclick = () =>
    phone ? byId("capture").click() : photograph(take).catch((error) => complain(`No camera: ${error.message}`));

  document.addEventListener("paste", (event) => {
    const typing = event.target.matches?.("input:not([type]), textarea") && event.clipboardData.getData("text");
    if (event.clipboardData.files.length && !typing) {
      event.preventDefault();
      takeFirst(event.clipboardData.files);
    }
  });

  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    document.body.classList.remove("dropping");
    if (!event.dataTransfer.files.length) complain("That was a link or text. Save or copy the image, and use that.");
    takeFirst(event.dataTransfer.files);
  });
}

async function photograph(take) {
  const dialog = byId("camera");
  const video = dialog.querySelector("video");
  const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 1920 } } });
  try {
    video.srcObject = stream;
    dialog.returnValue = "";
    await video.play();
    dialog.showModal();
    await new Promise((closed) => (dialog.onclose = closed));
    if (!dialog.returnValue) return;
    const canvas = new OffscreenCanvas(video.videoWidth, video.videoHeight);
    canvas.getContext("2d").drawImage(video, 0, 0);
    take(new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.95 })], "camera.jpg"), "");
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

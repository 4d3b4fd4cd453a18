// Files in and out: an upload, the Python script, and the model.

import { byId, decode, element, setText } from "./paint.js";

function download(name, contents) {
  const href = URL.createObjectURL(new Blob([contents]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function offerDownloads(askPaused) {
  const code = byId("code");
  byId("python").onclick = async () => {
    const { python } = await askPaused({ type: "python" });
    code.textContent = python;
    setText(byId("copy"), "Copy");
    byId("script").showModal();
  };
  byId("copy").onclick = () => navigator.clipboard.writeText(code.textContent).then(
    () => setText(byId("copy"), "Copied"),
    () => getSelection().selectAllChildren(code));
  byId("download-script").onclick = () => download("playground_run.py", code.textContent);
  byId("download-model").onclick = async () => {
    const { model } = await askPaused({ type: "model" });
    if (model) download("playground.model", decode(model));
  };
}

export function offerUpload(mostBytes, upload, complain) {
  const input = byId("file");
  byId("choose-file").onclick = () => input.click();
  input.onchange = () => {
    const [file] = input.files;
    input.value = "";  // so that the same file can be chosen again
    if (!file) return;
    if (file.size > mostBytes) return complain(`${file.name} is too large: the limit is ${mostBytes / 1e6} MB.`);
    const reader = new FileReader();
    reader.onload = () => upload(file.name, reader.result.split(",")[1] ?? "");
    reader.onerror = () => complain(`${file.name} could not be read.`);
    reader.readAsDataURL(file);
  };
}

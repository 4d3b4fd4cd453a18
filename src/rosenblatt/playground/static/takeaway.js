// Taking a run away, as a Python script or a model file.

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

// Opening a file, and asking how to read it.

import { byId, element, setText } from "./paint.js";

const dialog = byId("reading"), form = byId("reading-form");
let openFile;

/** Shows the options with these `values`. `request` is sent again with what the user gives. */
function askHow(send, request, name, values, { text, options }) {
  form.reset();
  for (const [option, value] of Object.entries(values)) form.elements[option].value = value;
  setText(byId("reading-title"), `How should ${name} be read?`);
  setText(byId("reading-question"), text);
  form.onsubmit = () => open(send, request, name, Object.fromEntries(new FormData(form)));
  if (!dialog.open) dialog.showModal();
  form.elements[options[0] ?? "missing"].focus();
}

async function open(send, request, name, values) {
  const { question } = await send({ ...request, form: values });
  if (question) askHow(send, request, name, values, question);
}

export function offerUpload(mostBytes, send, complain) {
  const input = byId("file");
  byId("choose-file").onclick = () => input.click();
  byId("reading-cancel").onclick = () => dialog.close();
  byId("reading-options").onclick = () => askHow(send, { type: "reread" }, openFile.name, openFile.form,
    { text: `It was read as: ${openFile.reading}.`, options: [] });
  input.onchange = () => {
    const [file] = input.files;
    input.value = "";  // so that the same file can be chosen again
    if (!file) return;
    if (file.size > mostBytes) return complain(`${file.name} is too large: the limit is ${mostBytes / 1e6} MB.`);
    const reader = new FileReader();
    reader.onload = () => open(send, { type: "upload", name: file.name, contents: reader.result.split(",")[1] ?? "" }, file.name, {});
    reader.onerror = () => complain(`${file.name} could not be read.`);
    reader.readAsDataURL(file);
  };
}

/** `file` is null unless the rows come from one. */
export function showFile(file) {
  openFile = file;
  byId("reading-options").hidden = !file;
  byId("file-command").replaceChildren(...(file ? ["To use the model file: ", element("code", {}, file.command)] : []));
}

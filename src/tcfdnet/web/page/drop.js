// Files that are dropped or chosen, each as `{ file, path }`. The path tells the server which folder it was in.

import { $ } from "./dom.js";
import { report } from "./notice.js";

async function filesIn(entry) {
  if (entry.isFile) {
    return [{ file: await new Promise((resolve, reject) => entry.file(resolve, reject)), path: entry.fullPath }];
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

const withPath = (file) => ({ file, path: file.webkitRelativePath || file.name });

export function acceptFiles(send) {
  for (const input of [$("#files"), $("#folder")]) {
    $(`#choose-${input.id}`).onclick = () => input.click();
    input.onchange = () => {
      const files = [...input.files].map(withPath);
      input.value = "";
      report(() => send(files));
    };
  }
  document.ondragover = document.ondragleave = (event) => {
    event.preventDefault();
    $("#drop").classList.toggle("over", event.type === "dragover");
  };
  document.ondrop = (event) => {
    event.preventDefault();
    $("#drop").classList.remove("over");
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry ? filesIn(entry) : withPath(item.getAsFile());
    });
    if (dropped.length) report(async () => send((await Promise.all(dropped)).flat()));
  };
}

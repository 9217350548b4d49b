// Users' text reaches the page through textContent only, never as markup.

const token = new URLSearchParams(location.search).get("token");
const SHOWN = 100;
const SENSORS = { camera: "camera", lidar: "LiDAR" };
const $ = (selector, within = document) => within.querySelector(selector);
const copyOf = (template) => $(template).content.cloneNode(true);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const count = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;

let summary;
let latestUpload = 0;
let latestRefresh = 0;
let samplesShown = 0;

async function request(method, path, parameters = {}) {
  const form = parameters instanceof FormData ? parameters : new URLSearchParams(parameters);
  const response = await fetch(method === "GET" ? `/api/${path}?${form}` : `/api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: method === "GET" ? null : form,
  }).catch(() => {
    throw new Error("The server did not answer. Is tcfdnet serve still running?");
  });
  if (response.ok) return response;
  throw new Error((await response.json().catch(() => ({}))).error ?? response.statusText);
}

const call = async (...what) => (await request(...what)).json();

async function showingErrors(action, where = $("#error")) {
  where.textContent = "";
  try {
    await action();
  } catch (error) {
    where.textContent = error.message;
    where.scrollIntoView({ block: "nearest" });
  }
}

// A disabled button would drop the keyboard's focus, so a busy one only says that it is.
async function whileBusy(button, action, where) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  await showingErrors(action, where);
  button.ariaDisabled = null;
}

function onClick(button, action) {
  button.onclick = () => whileBusy(button, action);
}

function ask({ title, text = "", fields, values = {}, confirm, danger = false, action }) {
  const dialog = $("#dialog");
  const [form, button, error] = ["form", ".confirm", ".error"].map((part) => $(part, dialog));
  $("h2", dialog).textContent = title;
  $(".text", dialog).textContent = text;
  $(".fields", dialog).replaceChildren(fields ? copyOf(fields) : "");
  for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
  error.textContent = "";
  button.textContent = confirm;
  button.classList.toggle("danger", danger);
  $(".cancel", dialog).onclick = () => dialog.close();
  form.onsubmit = (event) => {
    event.preventDefault();
    whileBusy(button, async () => {
      await action(Object.fromEntries(new FormData(form)));
      dialog.close();
      await refresh();
      if (document.activeElement === document.body) $("#gallery-title").focus();
    }, error);
  };
  dialog.showModal();
}

async function download(name, path, parameters) {
  const href = URL.createObjectURL(await (await request("GET", path, parameters)).blob());
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

// Walks

async function send(files) {
  if (!files.length) return;
  const limit = Number(document.body.dataset.maxBytes);
  if (files.reduce((sum, file) => sum + file.size, 0) > limit) {
    throw new Error(`The page takes up to ${limit / 1e6} MB at a time. Use the command line for more.`);
  }
  const form = new FormData($("#reading"));
  for (const file of files) form.append("files", file);
  await follow(call("POST", "uploads", form));
}

async function follow(started) {
  const mine = ++latestUpload;
  const progress = $("#progress");
  $("#found").replaceChildren();
  $("#status").textContent = "Looking for people…";
  progress.removeAttribute("value");
  progress.hidden = false;
  let upload;
  try {
    upload = await started;
    while (upload.state === "reading" && mine === latestUpload) {
      if (upload.progress) progress.value = upload.progress;
      await new Promise((wake) => setTimeout(wake, 200));
      upload = await call("GET", `uploads/${upload.id}`);
    }
  } finally {
    if (mine === latestUpload) [progress.hidden, $("#status").textContent] = [true, ""];
  }
  if (mine !== latestUpload) return;
  if (upload.error) throw new Error(upload.error);
  $("#status").textContent = `${upload.source}: found ${count(upload.people.length, "walk")}.`;
  $("#found").replaceChildren(...upload.people.map((found) => cardOf(upload, found)));
}

function cardOf(upload, found) {
  const card = copyOf("#card").firstElementChild;
  const which = { upload: upload.id, person: found.person };
  const [start, end] = [found.start_s, found.end_s].map((seconds) => seconds.toFixed(1));
  $("h3", card).textContent = `Person ${found.person}`;
  $(".facts", card).textContent = `${SENSORS[found.modality]}, ${found.frames} frames, ${start} to ${end} s`;
  showingErrors(() => animate($(".film", card), which));
  onClick($(".identify", card), async () => {
    if (!summary.people) throw new Error("The gallery is empty. Enrol someone first.");
    $(".result", card).replaceChildren(resultOf((await call("POST", "identify", which))[0]));
    await refresh();
  });
  $(".enrol", card).onclick = () => ask({
    title: `Enrol person ${found.person}`,
    text: "Under a name that is already in the gallery, this walk joins that person's others.",
    fields: "#enrol-fields",
    confirm: "Enrol",
    action: async (values) => {
      const { name } = await call("POST", "enroll", { ...which, ...values });
      const textContent = `Enrolled as ${name}`;
      $(".result", card).replaceChildren(element("p", { className: "verdict named", textContent }));
    },
  });
  return card;
}

async function animate(film, { upload, person }) {
  const response = await request("GET", `uploads/${upload}/frames.png`, { person });
  const strip = $("img", film);
  strip.src = URL.createObjectURL(await response.blob());
  await strip.decode();
  URL.revokeObjectURL(strip.src);
  const animation = strip.animate({ translate: ["0", "-100%"] }, {
    duration: 1000 * response.headers.get("X-Seconds"),
    easing: `steps(${strip.naturalWidth / strip.naturalHeight})`,
    iterations: Infinity,
  });
  film.onclick = () => {
    const pausing = animation.playState === "running";
    animation[pausing ? "pause" : "play"]();
    film.ariaPressed = pausing;
  };
  if (matchMedia("(prefers-reduced-motion)").matches) film.click();
}

function resultOf({ match, reason, candidates }) {
  const result = copyOf("#result");
  $(".verdict", result).textContent = match ?? "Unknown";
  $(".verdict", result).classList.toggle("named", match !== null);
  $(".reason", result).textContent = reason;
  const fullScale = Math.max(6, candidates[0]?.score ?? 0);
  for (const { name, score } of candidates) {
    const row = $("tbody", result).insertRow();
    const bar = element("div", { className: "bar" });
    bar.style.width = `${(100 * Math.max(0, score)) / fullScale}%`;
    for (const content of [name, bar, score.toFixed(2)]) row.insertCell().append(content);
  }
  return result;
}

async function showSample() {
  await follow(call("POST", "uploads/sample", { number: samplesShown++ }));
  if (summary.sample) $("#found .identify")?.click();
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    files.push(...(await Promise.all(batch.map(filesIn))).flat());
  }
}

// The gallery

async function refresh() {
  const mine = ++latestRefresh;
  const [facts, people, log] = await Promise.all([
    call("GET", "gallery"),
    call("GET", "people", { containing: $("#filter").value, limit: SHOWN }),
    call("GET", "log", { limit: SHOWN }),
  ]);
  summary = facts;
  if (mine !== latestRefresh) return;
  $("#temporary").hidden = !summary.sample;
  $("#simulated").hidden = !summary.simulated_model;
  $("#summary").textContent = [
    `${summary.file}: ${count(summary.people, "person", "people")}, ${count(summary.walks, "walk")}.`,
    summary.retention_days ? `Walks are erased after ${count(summary.retention_days, "day")}.` : "",
    people.length === SHOWN ? `The first ${SHOWN} are listed.` : "",
  ].join(" ");
  $("#people").replaceChildren(...people.map(rowOf));
  showLog(log);
}

function showLog(events) {
  $("#log").replaceChildren(...events.map(({ at, action, person, name, note }) => {
    const who = name ?? (person ? `erased person ${person}` : null);
    const textContent = [new Date(at).toLocaleString(), action, who, note].filter(Boolean).join(" · ");
    return element("li", { textContent });
  }));
}

function rowOf(person) {
  const { name } = person;
  const row = copyOf("#person");
  const walks = Object.entries(SENSORS)
    .filter(([key]) => person[`${key}_walks`])
    .map(([key, sensor]) => count(person[`${key}_walks`], `${sensor} walk`));
  $("strong", row).textContent = name;
  $("p", row).textContent = [...walks, person.basis].filter(Boolean).join(" · ");
  for (const button of row.querySelectorAll("button")) button.ariaLabel = `${button.textContent} ${name}`;
  onClick($(".export", row), () => download("record.json", "person", { name }));
  $(".rename", row).onclick = () => ask({
    title: `Rename ${name}`,
    fields: "#rename-fields",
    values: { new_name: name },
    confirm: "Rename",
    action: (values) => call("PATCH", "person", { name, ...values }).then(forgetResults),
  });
  $(".remove", row).onclick = () => ask({
    title: `Remove ${name}?`,
    text: "Their name and walks are erased from the gallery and its log. This cannot be undone.",
    confirm: "Erase",
    danger: true,
    action: () => call("DELETE", "person", { name }).then(forgetResults),
  });
  return row;
}

function forgetResults() {
  for (const result of document.querySelectorAll(".result")) result.replaceChildren();
}

for (const input of [$("#files"), $("#folder")]) {
  $(`#choose-${input.id}`).onclick = () => input.click();
  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    showingErrors(() => send(files));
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
    return entry ? filesIn(entry) : item.getAsFile();
  });
  showingErrors(async () => send((await Promise.all(dropped)).flat()));
};
$("#reading").onsubmit = (event) => event.preventDefault();
$("#filter").oninput = () => showingErrors(refresh);
onClick($("#sample"), showSample);
onClick($("#csv"), () => download("people.csv", "people.csv"));
$("#retention").onclick = () => ask({
  title: "Retention period",
  text: "Each walk is erased this many days after its enrolment. Older walks are erased at once.",
  fields: "#retention-fields",
  values: { days: summary.retention_days ?? "" },
  confirm: "Apply",
  danger: true,
  action: ({ days }) => call("PUT", "retention", { days: days || "never" }),
});

await showingErrors(async () => {
  await refresh();
  if (summary.sample || !summary.people) await showSample();
});

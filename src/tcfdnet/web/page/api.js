const token = new URLSearchParams(location.search).get("token");

/** A refusal becomes an Error with the answer's `status`, and its `doubts` if it only needs confirming. */
export async function request(method, path, parameters = {}) {
  const form = parameters instanceof FormData ? parameters : new URLSearchParams(parameters);
  const response = await fetch(method === "GET" ? `/api/${path}?${form}` : `/api/${path}`, {
    method,
    headers: { Authorization: `Bearer ${token}` },
    body: method === "GET" ? null : form,
  }).catch(() => {
    const unsure = method === "GET" ? "" : " It may have done this all the same.";
    throw new Error(`The server did not answer.${unsure} Is tcfdnet still running?`);
  });
  if (response.ok) return response;
  const { error = response.statusText, doubts } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error), { status: response.status, doubts });
}

export const call = async (...what) => (await request(...what)).json();

/** Some rows of a list, and how many it has in all. */
export async function rowsOf(path, parameters) {
  const response = await request("GET", path, parameters);
  return { rows: await response.json(), total: Number(response.headers.get("X-Total-Count")) };
}

export async function download(name, path, parameters) {
  const href = URL.createObjectURL(await (await request("GET", path, parameters)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** An image cannot send the token itself. Returns the answer's headers. */
export async function loadImage(image, path, parameters) {
  const response = await request("GET", path, parameters);
  image.src = URL.createObjectURL(await response.blob());
  await image.decode();
  URL.revokeObjectURL(image.src);
  return response.headers;
}

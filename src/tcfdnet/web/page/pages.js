import { make, refill } from "./dom.js";

const ROWS = 12;

/**
 * A list that is shown a page at a time, and always says how much of it that is.
 * `load({ limit, offset })` gives `{ rows, total }`. `between` may add rows that do not count.
 */
export function paged({ nav, list, load, rowOf, empty, between = (rows) => rows }) {
  const range = make("p.muted", { role: "status" });
  const number = make("input", { type: "number", min: 1, ariaLabel: "Page", onchange: () => show(number.value) });
  const last = make("span.muted");
  const step = (by, ariaLabel, text) => make("button.step", { ariaLabel, onclick: () => show(page + by) }, text);
  const controls = make("div.row", step(-1, "Previous page", "‹"), number, last, step(1, "Next page", "›"));
  let [page, pages, asked, shown, made] = [1, 1, 0, "", new Map()];
  nav.append(range, controls);

  async function show(wanted = page) {
    const mine = ++asked;
    page = Math.min(Math.max(1, Math.trunc(wanted) || 1), pages);
    const offset = (page - 1) * ROWS;
    const { rows, total } = await load({ limit: ROWS, offset });
    if (mine !== asked) return;
    pages = Math.max(1, Math.ceil(total / ROWS));
    if (page > pages) return show(pages);
    const [from, to, all] = [offset + 1, offset + rows.length, total].map((n) => n.toLocaleString());
    const text = total ? `${from}–${to} of ${all}` : empty();
    if (range.textContent !== text) range.textContent = text;
    Object.assign(number, { value: page, max: pages });
    last.textContent = `of ${pages.toLocaleString()}`;
    controls.hidden = pages === 1;
    const listed = between(rows, page === 1, page === pages);
    if (shown === (shown = JSON.stringify(listed))) return;
    // A row that reads the same stays as it is, with whatever in it is open or playing.
    made = new Map(listed.map((row) => [JSON.stringify(row), made.get(JSON.stringify(row)) ?? rowOf(row)]));
    refill(list, [...made.values()]);
  }

  return show;
}

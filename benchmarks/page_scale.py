"""How long the page takes to answer with a large gallery, in Chromium: python benchmarks/page_scale.py [PEOPLE]

Each time runs from the key press or click until the page shows the result, at phone width. The embeddings are random.
"""

import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tcfdnet import Gallery, Modality, load
from tcfdnet.gallery import Template
from tcfdnet.io import write_walk
from tcfdnet.web import serving
from tcfdnet.workflows.sample import probe_walks


def measure(page, url, walk, people):
    def timed(what, act, selector, text):
        began = time.perf_counter()
        act()
        shows = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
        page.wait_for_function(shows, arg=[selector, text], timeout=120_000)
        print(f"{what:<16}{time.perf_counter() - began:6.2f} s", flush=True)

    def button(name):
        return page.get_by_role("button", name=name, exact=True)

    def enter(selector, text):
        page.fill(selector, text)
        page.keyboard.press("Enter")

    last = f"{people - 1:07}"
    timed("open", lambda: page.goto(url), "#people", "0000000")
    timed("last page", lambda: enter("#people-pages input", str(people)), "#people", last)
    timed("find", lambda: page.fill("#filter", f"EMILE {last}"), "#people-pages", "1 of 1")
    timed("read a walk", lambda: page.set_input_files("#files", walk), "#found", "Person 1")
    timed("first identify", button("Identify").click, ".result", "nearest")
    button("Enrol").click()
    timed("enrol", lambda: enter("dialog [name=name]", "Ada"), "#notice", "new person")
    button(f"Remove Émile {last}").click()
    timed("erase", button("Erase").click, "#notice", "Erased")
    page.get_by_role("tab", name="Log").click()
    timed("filter the log", lambda: page.fill("#log-filter", "0000007"), "#log", "0000007")


def main(people):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        gallery, walk = Gallery(Path(folder) / "site.db", load()), Path(folder) / "walk.npz"
        vectors = np.random.default_rng(0).standard_normal((people, *gallery.model.shape), np.float32)
        vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
        gallery.enroll_templates((f"Émile {n:07}", Template(one, Modality.LIDAR)) for n, one in enumerate(vectors))
        write_walk(probe_walks(0)[Modality.CAMERA], walk)
        with serving(gallery.model, gallery.path, 0, None) as server:
            threading.Thread(target=server.run, daemon=True).start()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            measure(browser.new_page(viewport={"width": 360, "height": 740}), server.url, walk, people)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100_000)

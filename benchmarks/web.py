"""How fast the page answers on a large collection, and whether many clients disturb each other.

Usage: python benchmarks/web.py DATA CACHE [--cases N]

The collection is built once into CACHE, as synthetic.py tells. `likecase serve` runs in its own
process, on loopback. First paint is from choosing a file to the frame after every thumbnail in view
is decoded.
"""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright
from samples import manifest, sample
from synthetic import large
from timing import Server, arguments, machine

CLIENTS, JUDGED = 16, 10
CHROMIUM = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]

TIME_FIRST_PAINT = """() => {
  window.painted = new Promise((done) => addEventListener("change", ({ timeStamp }) => {
    new MutationObserver(async (_, observer) => {
      if (!document.querySelector("#hits .badge")) return;
      observer.disconnect();
      const images = [...document.querySelectorAll("#hits img")];
      const inView = images.filter((image) => image.getBoundingClientRect().top < innerHeight);
      const loaded = (image) => image.naturalWidth || new Promise((is) => (image.onload = is));
      await Promise.all(inView.map(loaded));
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    }).observe(document.querySelector("#hits"), { childList: true });
  }, { capture: true, once: true }));
}"""
TIME_FRAMES = """async (selector) => {
  const [element, times] = [document.querySelector(selector), []];
  for (let n = 0; n < 90; n++) {
    element.scrollTop += 60;
    element.dispatchEvent(new WheelEvent("wheel", { deltaY: n % 20 < 10 ? -20 : 20 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def crowd(server, paths):
    def search(asked):
        return (
            server.post("search", **asked) if isinstance(asked, dict) else server.upload(asked)
        )["hits"]

    plain = [{"case": case["id"]} for case in server.post("cases", limit=24)["cases"]]
    found = [[hit["id"] for hit in search(asked)[:JUDGED]] for asked in plain]
    rounds = [a | {"like": f[::2], "unlike": f[1::2]} for a, f in zip(plain, found, strict=True)]
    mixed = [*plain, *rounds, *paths[:16]]
    alone = [[hit["id"] for hit in search(asked)] for asked in mixed]
    order = np.random.default_rng(0).permutation(4 * len(mixed)) % len(mixed)
    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as clients:
        answers = [clients.submit(search, mixed[n]) for n in order]
    rate = len(order) / (time.perf_counter() - start)
    errors = sum(bool(answer.exception()) for answer in answers)
    wrong = sum(
        not answer.exception() and [hit["id"] for hit in answer.result()] != alone[n]
        for n, answer in zip(order, answers, strict=True)
    )
    print(
        f"  {CLIENTS} clients, {len(order)} searches: {errors} errors, "
        f"{wrong} answers unlike those given alone, {rate:.0f} a second"
    )


def browser(link, paths):
    def spread(times):
        return "median {:.0f} ms, p95 {:.0f} ms".format(*np.percentile(times, [50, 95]))

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM
        )
        page, times = chromium.new_page(viewport={"width": 1440, "height": 860}), []
        page.goto(link)
        page.wait_for_selector("article.card")
        for path in paths:
            page.evaluate(TIME_FIRST_PAINT)
            page.set_input_files("#files", path)
            times.append(page.evaluate("() => window.painted"))
            page.wait_for_selector("#differential :is(.likely, p:not(:has-text('Weighing')))")
        print(f"  first paint of the hits: {spread(times[1:])}")
        for view, ready, moved in (
            ("browse", "#grid article", "#grid"),
            ("map", "#legend button", "#map canvas"),
        ):
            page.click(f"[data-view={view}]")
            page.wait_for_selector(ready)
            frames = np.diff(page.evaluate(TIME_FRAMES, moved))
            print(f"  {view}, a frame in motion: {spread(frames)}")


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--cases", type=int, default=100_000)
    given = parser.parse_args()
    print(machine())
    uploads = [Path(path) for path in sample(manifest(given.data, "teaching-file"), 21)["path"]]
    with Server(large(given.data, given.cache, given.cases)) as server:
        crowd(server, uploads)
        browser(server.link, uploads)

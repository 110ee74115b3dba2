"""How fast the server and its page answer on a large collection.

Usage: python benchmarks/web.py DATA [--cases N] [--keep DIR]

The collection is synthetic, and says nothing of accuracy. 500 teaching-file images are indexed
with `deep`. Every further case is written straight into the store: the descriptors of one of
them plus Gaussian noise of a third of their spread, its thumbnail, label and columns, and a
patient of its own. `deep` is then fitted anew, so uploads take the same path as in real use.
Uploads are other teaching-file images. `likecase serve` runs in its own process, on loopback.
First paint is from choosing a file to the frame after every thumbnail in view is decoded.
"""

import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import sync_playwright
from samples import manifest, sample
from timing import LIKECASE, arguments, best_of, latency, machine

import likecase

ORIGINALS, NOISE = 500, 1 / 3
ROUNDS, JUDGED, CLIENTS, K = 41, 10, 16, 20
CHROMIUM = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]

TIME_FIRST_PAINT = """() => {
  window.painted = new Promise((done) => addEventListener("change", ({ timeStamp }) => {
    addEventListener("hits", async function seen() {
      if (!document.querySelector("#hits .badge")) return;
      removeEventListener("hits", seen);
      const images = [...document.querySelectorAll("#hits img")];
      const inView = images.filter((image) => image.getBoundingClientRect().top < innerHeight);
      await Promise.all(inView.map((image) => image.decode()));
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    });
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


def build(rows, cases, folder):
    rng = np.random.default_rng(0)
    with likecase.Collection(folder) as collection:
        collection.add(rows, methods=["deep"])
        store, key = collection.store, collection.store.methods()["deep"].features
        originals = list(store.cases)
        descriptors = np.array(store.descriptors(key, [r.number for r in originals]), np.float32)
        noise = NOISE * descriptors.std(0)
        thumbnails = [store.thumbnail(record.id) for record in originals]
        with store.database.transaction(write=True):
            for n, parent in enumerate(rng.integers(len(originals), size=cases - len(originals))):
                own = {"id": f"s{n:011}", "content": rng.bytes(16), "digest": rng.bytes(16)}
                number = store.cases.save(replace(originals[parent], path=None, number=0, **own))
                fingerprint = rng.integers(256, size=1024, dtype="u1")
                store.save_picture(number, fingerprint, thumbnails[parent], [])
                noisy = descriptors[parent] + noise * rng.standard_normal(noise.shape, "f")
                store.save_descriptors(number, {key: noisy.astype(np.float16)})
        collection.refit()


@contextmanager
def served(folder):
    command = [*LIKECASE, "serve", "-c", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child.stdout.readline().strip()
        finally:
            child.terminate()


def api(link, paths):
    address, token = link.split("/?token=")
    headers = {"authorization": f"Bearer {token}"}
    client = httpx.Client(base_url=f"{address}/api", headers=headers, timeout=60, trust_env=False)

    def post(path, **body):
        return client.post(path, json=body).raise_for_status().json()

    def search(asked):
        if isinstance(asked, dict):
            return post("search", k=K, **asked)["hits"]
        sent = {"files": {"file": (asked.name, asked.read_bytes())}}
        reply = client.post("search/file", data={"options": f'{{"k": {K}}}'}, **sent)
        return reply.raise_for_status().json()["hits"]

    ids = [case["id"] for case in post("cases", offset=ORIGINALS, limit=ROUNDS)["cases"]]
    plain, rounds = [{"case": id} for id in ids], []
    search(paths[0])
    for asked in plain:
        found = [hit["id"] for hit in search(asked)[:JUDGED]]
        rounds.append(asked | {"like": found[::2], "unlike": found[1::2]})
    print(f"  upload to hits: {latency(search, paths)}")
    print(f"  search by case: {latency(search, plain)}")
    print(f"  feedback round with {JUDGED} marks: {latency(search, rounds)}")
    filtered = [asked | {"where": {"modality": ["CT"]}} for asked in plain[:11]]
    print(f"  search with a filter: {latency(search, filtered)}")
    print(f"  differential: {latency(search, [one | {'learned': True} for one in plain[:11]])}")
    offsets = range(0, 100 * ROUNDS, 100)
    print(f"  page of the grid: {latency(lambda at: post('cases', offset=at), offsets)}")
    print(f"  map, the first time: {best_of(1, lambda: post('map'))[0]:.1f} s")

    mixed = [*plain[:24], *rounds[:24], *paths[:16]]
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
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a folder for the collection, to use again")
    given = parser.parse_args()
    print(machine())
    rows = sample(manifest(given.data, "teaching-file"), ORIGINALS + ROUNDS)
    uploads = [Path(path) for path in rows["path"][ORIGINALS:]]
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch, "large")
        if not folder.exists():
            build(rows[:ORIGINALS], given.cases, folder)
        with likecase.Collection(folder) as collection:
            vectors, _ = collection.store.vectors("deep", np.array([1]))
            print(f"{len(collection):,} cases of {vectors.size} values")
        with served(folder) as link:
            api(link, uploads)
            browser(link, uploads[:21])

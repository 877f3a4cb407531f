"""How long the page takes to answer, measured in Chromium, with a large task.

python -m benchmarks.review_latency
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import synthetic
from huntaway.client import Client
from huntaway.home import Home
from tests.annotator.browsing import Person, chromium
from tests.running import Up
from tests.support import eventually

VIEWS = (
    "review",
    "library",
    "library?label=any",
    "library?doubts",
    "classes",
    "progress",
    "releases",
    "fleet",
    "transfer",
)

# Resolves to the page's clock when `gone` has been replaced, and the view and all its tiles are painted.
PAINTED = """async (gone) => {
  const busy = 'main[aria-busy="true"], .board[aria-busy="true"], .tile [aria-busy="true"]';
  while (gone?.isConnected || document.querySelector(busy)) {
    await new Promise((resolve) => {
      const watcher = new MutationObserver(() => resolve(watcher.disconnect()));
      watcher.observe(document.body, { subtree: true, childList: true, attributeFilter: ["aria-busy"] });
    });
  }
  await new Promise(requestAnimationFrame);
  await new Promise((resolve) => setTimeout(resolve));
  return performance.now();
}"""
WATCH_SUBMIT = f"""() => {{
  const tile = document.querySelector(".tile");
  window.took = new Promise((resolve) => {{
    const time = async (event) => resolve((await ({PAINTED})(tile)) - event.timeStamp);
    addEventListener("keydown", time, {{ once: true, capture: true }});
  }});
}}"""
OPEN_VIEW = f"""async (view) => {{
  const began = performance.now();
  location.hash = view;
  return (await ({PAINTED})(document.querySelector(".view"))) - began;
}}"""


def time_submits(person: Person, count: int, look_seconds: float) -> list[float]:
    person.review(50)
    times = []
    for _ in range(count):
        tiles = person.batch()
        # The likeliest class for each audit sample, which the page selects in turn, and two corrections.
        person.press(*["1" for _ in person.tiles("[data-alone]")])
        for tile in tiles[-2:]:
            person.tile(tile).click()
            person.press("2")
        person.page.wait_for_timeout(look_seconds * 1_000)
        person.look()
        person.page.evaluate(WATCH_SUBMIT)
        person.press("Enter")
        times.append(person.page.evaluate("took"))
    return times


def time_views(person: Person, count: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {view: [] for view in VIEWS}
    person.page.evaluate(OPEN_VIEW, VIEWS[-1])
    for _, view in itertools.product(range(count), VIEWS):
        times[view].append(person.page.evaluate(OPEN_VIEW, view))
    return times


def time_reloads(person: Person, count: int) -> list[float]:
    person.page.evaluate(OPEN_VIEW, "library")
    times = []
    for _ in range(count):
        person.page.reload(wait_until="domcontentloaded")
        times.append(person.page.evaluate(PAINTED))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=100_000)
    parser.add_argument("--labels", type=int, default=10_000)
    parser.add_argument("--classes", type=int, default=100)
    parser.add_argument("--submits", type=int, default=30)
    parser.add_argument("--visits", type=int, default=8, help="to each other view")
    parser.add_argument("--look", type=float, default=2, help="seconds for which a person looks at a batch")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch, "home"))
        synthetic.fill(home, samples=arguments.samples, labels=arguments.labels, classes=arguments.classes)
        with Up(home.path, backbones=()) as up, Client.find(home.path) as client, chromium() as browser:
            eventually(lambda: client.status().release, seconds=600)
            person = Person(browser, up, client.task, "classes")
            times = {"submit to next batch": time_submits(person, arguments.submits, arguments.look)}
            times |= {f"open {view}": each for view, each in time_views(person, arguments.visits).items()}
            times["reload library"] = time_reloads(person, arguments.visits)
    print(f"{arguments.samples:,} samples, {arguments.labels:,} labels, {arguments.classes} classes")
    print(f"{'until painted, ms':<24}{'times':>6}{'median':>8}{'p95':>8}{'worst':>8}")
    for name, each in times.items():
        print(f"{name:<24}{len(each):>6}", *(f"{ms:>7.0f}" for ms in np.percentile(each, [50, 95, 100])))


if __name__ == "__main__":
    main()

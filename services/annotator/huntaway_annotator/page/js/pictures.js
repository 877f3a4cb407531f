// Samples' pictures. They are fetched many to a call, as a request for each would cost more than all else
// on a screen, and kept only in memory, so that a deleted one does not linger in the browser's cache.

import { h } from "./dom.js";

const PER_CALL = 32;
const MOST_KEPT = 1000;

export class Pictures {
  /** Promises of data URLs by sample id, the most lately used last. */
  #kept = new Map();
  #wanted = [];
  #loading = new WeakMap();
  #preloaded = new Map();

  constructor(session) {
    this.session = session;
  }

  /** An element that is busy until its picture has come. If there is none, it stays empty. */
  image(sampleId, attributes = {}) {
    const image = h("img", { alt: "", draggable: "false", "aria-busy": "true", ...attributes });
    const shown = this.fetch(sampleId).then((src) => Object.assign(image, { src }).decode());
    this.#loading.set(
      image,
      shown.catch(() => {}).then(() => image.removeAttribute("aria-busy")),
    );
    return image;
  }

  /** Gets these pictures ready to be shown without delay, in place of the last that were. */
  preload(sampleIds) {
    if (!sampleIds.length) return;
    this.#preloaded = new Map(sampleIds.map((id) => [id, this.#preloaded.get(id) ?? this.image(id)]));
  }

  /** As `image`, but the one that was preloaded, if it was. */
  take(sampleId) {
    const image = this.#preloaded.get(sampleId);
    this.#preloaded.delete(sampleId);
    return image && (image.ariaBusy || image.naturalWidth) ? image : this.image(sampleId);
  }

  /** Resolves when no picture within the element is busy. */
  loaded(element) {
    return Promise.all([...element.querySelectorAll("img")].map((image) => this.#loading.get(image)));
  }

  fetch(sampleId) {
    const picture = this.#kept.get(sampleId) ?? new Promise((resolve) => this.#want(sampleId, resolve));
    this.#kept.delete(sampleId);
    this.#kept.set(sampleId, picture);
    if (this.#kept.size > MOST_KEPT) this.#kept.delete(this.#kept.keys().next().value);
    return picture;
  }

  #want(id, resolve) {
    if (this.#wanted.push({ id, resolve }) > 1) return;
    queueMicrotask(() => {
      while (this.#wanted.length) this.#get(this.#wanted.splice(0, PER_CALL));
    });
  }

  async #get(wanted) {
    let images = [];
    try {
      ({ images } = await this.session.insist("GetImages", { sample_ids: wanted.map(({ id }) => id) }));
    } finally {
      for (const [index, { id, resolve }] of wanted.entries()) {
        if (!images[index]) this.#kept.delete(id);
        resolve(`data:image/jpeg;base64,${images[index] ?? ""}`);
      }
    }
  }
}

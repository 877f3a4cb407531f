// Which samples the library's address asks for.

import { timestamp } from "../format.js";

const PAGE_SIZE = 60;

/** `read(page)` resolves to `{ samples, next_page, total }`, and `empty` is what to say if there are none. */
export function shelfFor(session, query) {
  if (query.has("doubts")) {
    return {
      doubts: true,
      read: () => session.call("ListDoubts", { limit: PAGE_SIZE }),
      empty: ["Nothing needs a second look", "Labels that the model disagrees with will be listed here."],
    };
  }
  if (query.has("ids")) {
    const ids = query.get("ids").split(",");
    return {
      read: async (start = 0) => ({
        ...(await session.call("GetSamples", { sample_ids: ids.slice(start, start + PAGE_SIZE) })),
        next_page: start + PAGE_SIZE < ids.length ? start + PAGE_SIZE : 0,
        total: ids.length,
      }),
      empty: ["These samples are gone", "They have been deleted."],
    };
  }
  const label = query.get("label");
  const filters = {
    class_id: Number(label) || 0,
    labelled: { any: true, none: false }[label],
    source: query.get("source"),
    person: query.get("person"),
    since: timestamp(query.get("since")),
    until: timestamp(query.get("until")),
  };
  return {
    read: (page = 0) => session.call("ListSamples", { ...filters, page, page_size: PAGE_SIZE }),
    empty: query.size
      ? ["No sample matches", "Try fewer filters."]
      : ["The library is empty", "Samples from cameras and imports are kept here."],
  };
}

// Numbers and times, as people read them.

const NUMBER = new Intl.NumberFormat();
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const number = (value) => NUMBER.format(value);
export const percent = (share) => `${Math.round(share * 100)}%`;
export const time = (text) => TIME.format(new Date(text));
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const byName = (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true });

/** The text as one word of a shell command. */
export const shellWord = (text) => (/^[\w./:=@-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** The command that starts an edge for the task. */
export const edgeCommand = (task) =>
  `huntaway edge rtsp://camera.local/stream --task${task.startsWith("-") ? "=" : " "}${shellWord(task)}`;

/** The value of a datetime-local input as the API takes it, or undefined if it is empty. */
export const timestamp = (local) => (local ? new Date(local).toISOString() : undefined);

/** A time, written in any way, as the value of a datetime-local input. */
export function localTime(text) {
  if (!text) return "";
  const date = new Date(text);
  return new Date(date - date.getTimezoneOffset() * 60000).toISOString().slice(0, 16);
}

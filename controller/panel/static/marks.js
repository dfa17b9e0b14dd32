// What is on show: a live rig or one step of a page of steps. All drawing reads a Scene, and decides nothing.

const CONTACT_KINDS = ["press", "release", "glitch", "chatter"];
const RESULT_KINDS = ["order", "miss", "failure"];
const OUTPUT_KINDS = ["print", "log", "send"];
const SAID_KINDS = [...OUTPUT_KINDS, "notice", "loss"];

function groupOf(mark) {
  if (mark.kind === "reading") return `reading ${mark.source}`;
  if (mark.kind === "enter") return `enter ${mark.window}`;
  if (CONTACT_KINDS.includes(mark.kind)) return `contact ${mark.name}`;
  return ["edge", "led"].includes(mark.kind) ? `${mark.kind} ${mark.name}` : mark.kind;
}

/** How many items at the start of a list pass a test that, once it fails, fails for all the rest. */
function leading(list, passes) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(list[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Scene {
  state = { levels: {}, leds: {} };
  now = 0;
  told = Infinity; // marks with a higher number are still to come
  extent = null; // a page of steps's first and last time
  sources = [];
  #groups = new Map();

  constructor(rig, isLive) {
    this.rig = rig;
    this.isLive = isLive;
  }

  add(marks) {
    for (const mark of marks) {
      const name = groupOf(mark);
      if (!this.#groups.has(name)) {
        this.#groups.set(name, []);
        if (mark.source) this.sources.push(mark.source);
      }
      const group = this.#groups.get(name);
      group.push(mark);
      if (this.isLive && group.length > 2 * this.rig.kept) group.splice(0, this.rig.kept);
    }
  }

  /** The last `most` marks of a group, so far. */
  latest(name, most) {
    const group = this.#groups.get(name) ?? [];
    const end = leading(group, (mark) => mark.n <= this.told);
    return group.slice(Math.max(0, end - most), end);
  }

  last(name) {
    return this.latest(name, 1)[0];
  }

  /** Of several groups, newest first. */
  newest(names, most) {
    return names
      .flatMap((name) => this.latest(name, most))
      .sort((a, b) => b.n - a.n)
      .slice(0, most);
  }

  /** A group's marks from a time on, and the one before them. */
  since(name, from) {
    const group = this.#groups.get(name) ?? [];
    const start = leading(group, (mark) => mark.n <= this.told && mark.t_ns < from);
    return {
      before: group[start - 1],
      marks: group.slice(
        start,
        leading(group, (mark) => mark.n <= this.told),
      ),
    };
  }

  has(name) {
    return this.#groups.has(name);
  }

  isInput(name) {
    return this.rig.inputs.some((input) => input.name === name);
  }
}

const HEADINGS = {
  order: "✓ Order",
  miss: "✗ Miss",
  failure: "! Rule failed",
  notice: "! Notice",
  loss: "! Loss",
  print: "Print",
  log: "Log",
  send: "Send",
};

function wordsOf(mark) {
  if (mark.kind === "loss") return "Edges were lost, so earlier presses no longer count";
  if (!mark.presses) return mark.text;
  const presses = Object.entries(mark.presses).map(([name, ns]) =>
    `${label(name)} at ${seconds(ns)}`.replaceAll(" ", "\u00a0"),
  );
  return presses.join(", ") || `by ${mark.rule}`;
}

// Each source of events: its latest values as text, and a plot for each field that is a number.

const MAX_PLOTS = 6; // of one source
const STROKES = [
  ["teal", []],
  ["miss", [0.4, 0.2]],
  ["window", [0.1, 0.2]],
  ["hit", [0.7, 0.2, 0.1, 0.2]],
];
const isPlotted = (value) => typeof value === "number" || typeof value === "boolean";
const valueText = (value) =>
  value === null ? "unknown" : typeof value === "number" ? short(value) : String(value);

class Sensors {
  #sources = new Map();

  show(scene, stretch) {
    if (isOutdated(byId("sources"), scene)) {
      this.#sources.clear();
      fill(byId("sources"));
    }
    byId("sensors").hidden = !scene.sources.length;
    for (const name of scene.sources) {
      const source = this.#sources.get(name) ?? this.#add(name);
      const last = scene.last(`reading ${name}`);
      if (isOutdated(source.latest, last)) this.#describe(source, last);
      const { before, marks } = scene.since(`reading ${name}`, stretch.from);
      const readings = [before, ...marks].filter((mark) => mark && mark.t_ns <= stretch.now);
      for (const [field, canvas] of source.plots) drawPlot(canvas, field, readings, stretch);
    }
  }

  #add(name) {
    const source = { name, latest: el("p.latest"), grid: el("div.plots"), plots: new Map() };
    byId("sources").append(el("div.source", source.latest, source.grid));
    this.#sources.set(name, source);
    return source;
  }

  #describe(source, last) {
    const fields = Object.entries(last?.fields ?? {});
    const values = fields.flatMap(([field, value]) => [
      el("span.quiet", ` · ${field} `),
      el("b", valueText(value)),
    ]);
    fill(
      source.latest,
      el("b", source.name),
      el("span.quiet", last ? ` at ${seconds(last.t_ns)}` : " has not come yet"),
      values,
    );
    for (const [field, value] of fields) {
      if (!isPlotted(value) || source.plots.has(field) || source.plots.size >= MAX_PLOTS) continue;
      const canvas = el("canvas");
      canvas.setAttribute("role", "img");
      canvas.setAttribute("aria-label", `Plot of ${field} in ${source.name}`);
      source.plots.set(field, canvas);
      source.grid.append(canvas);
    }
  }
}

/** A line for each value of the first text field, which names a sensor as a rule. With many, only dots. */
function drawPlot(canvas, field, readings, stretch) {
  const pen = new Pen(canvas);
  const values = readings
    .map((mark) => mark.fields[field])
    .filter(isPlotted)
    .map(Number);
  pen.text(field, 0.4, 0.75, "ink", { bold: true, room: pen.width / 3 });
  if (!values.length) return;
  const [least, most] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  const [top, bottom] = [1.9, pen.height - 0.7];
  const left = Math.min(pen.width / 3, 0.8 + Math.max(pen.measure(short(least)), pen.measure(short(most))));
  const x = (ns) => left + ((ns - stretch.from) / (stretch.to - stretch.from)) * (pen.width - left);
  const y = (value) =>
    most > least ? bottom - ((value - least) / (most - least)) * (bottom - top) : (top + bottom) / 2;
  for (const value of new Set([least, most])) {
    pen.line(
      [
        [left, y(value)],
        [pen.width, y(value)],
      ],
      "line",
      0.05,
    );
    pen.text(short(value), left - 0.3, y(value), "quiet", { align: "right", room: left - 0.3 });
  }

  const lines = new Map();
  for (const mark of readings) {
    const tag = Object.values(mark.fields).find((value) => typeof value === "string") ?? "";
    if (!lines.has(tag)) lines.set(tag, []);
    lines.get(tag).push(mark);
  }
  const joined = lines.size <= STROKES.length;
  let legend = pen.width - 0.4;
  for (const [at, tag] of [...lines.keys()].sort().entries()) {
    const [colour, dash] = STROKES[joined ? at : 0];
    const runs = [[]]; // an unknown reading breaks the line
    for (const { t_ns, fields } of lines.get(tag)) {
      if (isPlotted(fields[field])) runs.at(-1).push([x(t_ns), y(Number(fields[field]))]);
      else runs.push([]);
    }
    pen.clipped(left, pen.width, () => {
      for (const run of runs) {
        if (joined) pen.line(run, colour, 0.12, dash);
        const dots = !joined || run.length < 60 ? run : [];
        for (const [across, down] of dots)
          pen.box(across - 0.14, down - 0.14, across + 0.14, down + 0.14, colour);
      }
    });
    if (!joined || lines.size < 2) continue;
    const room = Math.min(pen.measure(tag), (pen.width * 0.62) / lines.size - 1.7);
    pen.text(tag, legend, 0.75, colour, { align: "right", room: room + 0.01 });
    pen.line(
      [
        [legend - room - 1.3, 0.75],
        [legend - room - 0.2, 0.75],
      ],
      colour,
      0.12,
      dash,
    );
    legend -= room + 1.7;
  }
}

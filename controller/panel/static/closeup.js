// The last press at a scale of milliseconds: the contact's edges above, the engine's decision below.

const CLOSE_UP_DEBOUNCES = 2.5; // how much time it shows

function drawCloseUp(canvas, caption, scene) {
  const candidates = scene.rig.inputs.flatMap((input) => {
    const mark = scene.latest(`contact ${input.name}`, 2).findLast((each) => each.kind !== "release");
    return mark ? [{ input, mark }] : [];
  });
  const pen = new Pen(canvas);
  if (!candidates.length)
    return setText(caption, "A press will show here, with every bounce of its contact.");
  const { input, mark } = candidates.reduce((a, b) => (a.mark.n > b.mark.n ? a : b));
  const length = Math.max(input.debounce_ns * CLOSE_UP_DEBOUNCES, 5e6);
  const x = (ns) => 1.2 + ((ns - mark.t_ns) / length) * (pen.width - 1.2);
  const raw = scene.since(`edge ${input.name}`, mark.t_ns);
  const edges = raw.marks.filter((edge) => edge.t_ns <= mark.t_ns + length);
  const unit = (pen.height - AXIS_HEIGHT) / 10;

  for (const { ns } of ticks({ from: 0, to: length * 0.92 }, pen.width)) {
    pen.line(
      [
        [x(mark.t_ns + ns), 0],
        [x(mark.t_ns + ns), 10 * unit],
      ],
      "line",
      0.05,
    );
    pen.text(ns ? duration(ns) : "0", x(mark.t_ns + ns), 10 * unit + 0.75, "quiet", { align: "center" });
  }
  const options = { align: "right", bold: true };
  pen.text("contact", pen.width, 0.7 * unit, "ink", options);
  pen.line(
    signal(raw.before ? raw.before.on : false, edges, x, 0, pen.width, 1.6 * unit, 4.4 * unit),
    "ink",
    0.12,
  );
  pen.text("debounced", pen.width, 5.9 * unit, "press", options);
  const decided = scene
    .since(`contact ${input.name}`, mark.t_ns)
    .marks.filter(({ kind, t_ns }) => (kind === "press" || kind === "release") && t_ns <= mark.t_ns + length)
    .map(({ kind, t_ns }) => ({ t_ns, on: kind === "press" }));
  const isClean = mark.kind === "press" && edges[0]?.t_ns !== mark.t_ns;
  if (isClean) decided.splice(1, 0, { t_ns: mark.t_ns, on: false });
  const wasOn = mark.kind === "glitch" && raw.before?.on === true;
  pen.line(signal(wasOn, decided, x, 0, pen.width, 6.8 * unit, 9.6 * unit), "press", 0.18);

  const rule = `A level counts once it has held for ${duration(input.debounce_ns)}.`;
  const outcome = { press: "one press", glitch: "no press", chatter: "it never settled" }[mark.kind];
  const what = isClean
    ? "a clean press, given with no edges."
    : `${counted(edges.length, "edge")}, ${outcome}. ${rule}`;
  setText(caption, `${label(input.name)} at ${seconds(mark.t_ns)}: ${what}`);
}

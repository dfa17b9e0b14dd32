// Each flow as a diagram: inputs, steps and outputs in ranks, with what each step holds now.

const SVG = "http://www.w3.org/2000/svg";
const SAID_ELSEWHERE = ["from", "then", "window", "blocked_by", "unless", "line"];
const VERDICTS = new Map([[true, ["yes", "✓"]], [false, ["no", "✗"]], [null, ["no", "?"]]]);

class Flows {
  #diagrams = [];
  #draining = [];

  show(scene) {
    const { flows = [], levels } = scene.state;
    const rebuilt = isOutdated(byId("flows"), scene, scene.state.flows, levels);
    if (rebuilt) {
      const scrolled = this.#diagrams.map(({ diagram }) => diagram.scrollLeft);
      [this.#diagrams, this.#draining] = [[], []];
      fill(byId("flows"), flows.map((flow) => this.#card(flow, scene)));
      this.#diagrams.forEach(({ diagram }, at) => (diagram.scrollLeft = scrolled[at] ?? 0));
    }
    for (const each of this.#diagrams) if (isOutdated(each.diagram, innerWidth)) drawArrows(each);
    for (const { element, until, length } of this.#draining) {
      element.style.setProperty("--left", `${Math.max(0, Math.min(1, (until - scene.now) / length)) * 100}%`);
    }
  }

  #card(flow, scene) {
    const ranks = [];
    const arrows = [];
    const placed = new Map();
    const steps = new Map(flow.steps.map((step) => [step.name, step]));
    const put = (rank, element) => ((ranks[rank] ??= []).push(element), { rank, element });
    const place = (name) => {
      if (placed.has(name)) return placed.get(name);
      const step = steps.get(name);
      if (!step) {
        const text = scene.isInput(name) ? label(name) : name;
        placed.set(name, put(0, el(`div.node.end.${scene.state.levels[name] === true ? "on" : ""}`, text)));
        return placed.get(name);
      }
      placed.set(name, null); // a step may be blocked by one that follows it
      const before = step.from.map(place).filter(Boolean);
      const blockers = step.blocked_by.map(place).filter(Boolean);
      const node = put(1 + Math.max(0, ...[...before, ...blockers].map(({ rank }) => rank)), this.#node(step, scene));
      placed.set(name, node);
      arrows.push(...before.map((from) => [from, node, false]), ...blockers.map((from) => [from, node, true]));
      return node;
    };
    flow.steps.forEach((step) => place(step.name));
    const last = ranks.length;
    for (const step of flow.steps.filter((each) => each.settings.then)) {
      const { then } = step.settings;
      arrows.push([placed.get(step.name), put(last, el("div.node.end", then.length > 28 ? `${then.slice(0, 27)}…` : then)), false]);
      ranks[last].at(-1).title = then;
    }
    const svg = document.createElementNS(SVG, "svg");
    svg.setAttribute("aria-hidden", "true");
    const columns = ranks.map((nodes, rank) => el(`div.rank.${rank > 0 && rank < last ? "steps" : ""}`, nodes));
    const diagram = el("div.diagram", svg, columns);
    this.#diagrams.push({ diagram, svg, arrows });
    const stopped = !flow.running && el("span.bad", "stopped by an error");
    return el("section.card", el("div.heading", el("h2", `Flow: ${flow.flow}`), stopped), diagram);
  }

  #node(step, scene) {
    const blocks = step.kind === "conflict" || step.kind === "blackout";
    const kept = [step.window_ns && duration(step.window_ns), step.last && `last ${step.last}`].filter(Boolean);
    const fired = step.kind === "check" && step.fired !== undefined && `fired ${times(step.fired)}`;
    const settings = Object.entries(step.settings).filter(
      ([key]) => !SAID_ELSEWHERE.includes(key) && !(key === "when" && step.parts) && !(key === "last" && step.last),
    );
    const node = el(
      `div.node.${step.true ? (blocks ? "blocking" : "met") : step.count ? "holding" : ""}`,
      el("h3", step.name, el("span.quiet", [step.kind, ...kept, fired].filter(Boolean).join(" · "))),
      step.rows && this.#rows(step, scene),
      step.parts && el("ul", step.parts.map(partOf)),
      settings.length > 0 && el("p.quiet", settings.map(([key, text]) => `${key}: ${text}`).join("; ")),
      step.value !== undefined && el("p", el("b", `= ${step.value}`)),
      blocks && el(step.true ? "p.bad" : "p.no", step.true ? "blocking now" : "not blocking"),
      step.blocked_by.length > 0 && el("p.quiet", `blocked by ${step.blocked_by.join(", ")}`),
      step.error && el("p.bad", step.error),
    );
    node.dataset.step = step.name;
    node.title = `Line ${step.line}${step.from.length ? `, from ${step.from.join(", ")}` : ""}`;
    return node;
  }

  #rows(step, scene) {
    const rows = step.rows.slice(scene.isInput(step.rows[0]?.name) ? -6 : -3).map((row) => {
      const element = el("span.row", scene.isInput(row.name) ? label(row.name) : row.text);
      element.title = `Entered at ${seconds(row.t_ns)}`;
      if (step.window_ns) this.#draining.push({ element, until: row.t_ns + step.window_ns, length: step.window_ns });
      return element;
    });
    const older = step.count - rows.length;
    return el("div.rows", older > 0 && el("span.quiet", `${older.toLocaleString("en")} older +`), rows, !step.count && el("span.quiet", "empty"));
  }
}

function partOf(part) {
  const [style, sign] = VERDICTS.get(part.true);
  return el("li", el(`span.${style}`, `${sign} `), el("code", part.text), part.values && el("p.quiet", part.values));
}

function drawArrows({ diagram, svg, arrows }) {
  const downwards = getComputedStyle(diagram).flexDirection === "column";
  // Along the flow first, and across it second.
  const boxOf = ({ element: e }) =>
    downwards
      ? { start: e.offsetTop, end: e.offsetTop + e.offsetHeight, middle: e.offsetLeft + e.offsetWidth / 2 }
      : { start: e.offsetLeft, end: e.offsetLeft + e.offsetWidth, middle: e.offsetTop + e.offsetHeight / 2 };
  const at = (along, across) => (downwards ? `${across} ${along}` : `${along} ${across}`);
  const path = (drawn, isBlocking) => {
    const element = document.createElementNS(SVG, "path");
    element.setAttribute("d", drawn);
    element.classList.toggle("blocks", isBlocking);
    return element;
  };
  fill(svg, arrows.flatMap(([from, to, isBlocking]) => {
    const [a, b] = [boxOf(from), boxOf(to)];
    const [tip, across] = [b.start - 2, b.middle + (isBlocking ? 14 : 0)];
    const bend = Math.max(a.end, tip - 80);
    const half = (bend + tip - 6) / 2;
    const shaft = `M${at(a.end, a.middle)}L${at(bend, a.middle)}C${at(half, a.middle)} ${at(half, across)} ${at(tip - 6, across)}L${at(tip, across)}`;
    const head = `M${at(tip - 6, across - 5)}L${at(tip, across)}L${at(tip - 6, across + 5)}`;
    return [path(shaft, isBlocking), path(head, false)];
  }));
}

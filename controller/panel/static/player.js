// Steps through a page of steps: what the real engine held after each line, and after each timer.

const PLAYER_KEYS = {
  Home: "first",
  ArrowLeft: "back",
  p: "play",
  ArrowRight: "forward",
  n: "result",
  End: "last",
};
const END_NS = 9.3e18; // later than any stamp

class Player {
  scene = null;
  #stepPage = null;
  #at = 0;
  #playing = false;
  #ask = null;
  #wanted = null; // where to land in the page of steps that has been asked for

  constructor() {
    const actions = {
      first: () => (this.#stepPage.first ? this.#fetch({ first: 0 }, { step: 0 }) : this.#go(0)),
      back: () => this.#back(),
      forward: () => this.#forward(),
      result: () => this.#nextResult(),
      last: () => this.#seek(END_NS),
    };
    for (const [id, act] of Object.entries(actions)) this.#on(id, "click", act);
    this.#on("position", "input", ({ target }) => this.#go(Number(target.value)));
    this.#on("seek", "change", ({ target }) =>
      this.#seek(Math.min(END_NS, Math.max(0, Number(target.value) * SECOND))),
    );
    byId("play").addEventListener("click", () => {
      if (!this.#playing && this.#isAtEnd()) actions.first();
      this.#play(!this.#playing);
    });
    addEventListener("keydown", (event) => {
      const busy =
        event.target.closest?.("input, select, .list") || event.ctrlKey || event.metaKey || event.altKey;
      if (!this.scene || busy || !Object.hasOwn(PLAYER_KEYS, event.key)) return;
      event.preventDefault();
      byId(PLAYER_KEYS[event.key]).click();
    });
  }

  /** `ask({first, from_ns})` fetches another page of steps of the same file, which then comes to `load`. */
  load(stepPage, ask) {
    const wanted = this.#wanted ?? { step: 0 };
    [this.#ask, this.#wanted] = [ask, null];
    if (stepPage.next !== null && stepPage.next <= wanted.step) return this.#fetch({ first: stepPage.next }, wanted);
    // Past the end there is only the last step, so fetch what leads up to it.
    if (wanted.ns !== undefined && stepPage.next === null && stepPage.first > 0 && stepPage.frames.length === 1) {
      return this.#fetch({ first: Math.max(0, stepPage.first - stepPage.steps + 1) }, { step: stepPage.first });
    }
    this.#stepPage = stepPage;
    this.scene = new Scene(stepPage.rig, false);
    this.scene.extent = [stepPage.frames[0].t_ns, stepPage.frames.at(-1).t_ns];
    this.scene.add(stepPage.marks);
    let state = {};
    for (const frame of stepPage.frames) {
      this.scene.add(frame.marks);
      frame.state = state = { ...state, ...frame.state };
    }
    byId("position").max = stepPage.frames.length - 1;
    this.#go(wanted.ns === undefined ? leading(stepPage.frames, (frame) => frame.step <= wanted.step) - 1 : 0);
  }

  close() {
    this.scene = this.#wanted = null;
    this.#play(false);
  }

  /** What was asked for will not come. */
  giveUp() {
    this.#wanted = null;
    this.#play(false);
  }

  toEnd() {
    this.#go(Infinity);
  }

  pass(elapsedNs) {
    if (!this.#playing || this.#wanted) return;
    const now = this.scene.now + elapsedNs * Number(byId("speed").value);
    const { frames } = this.#stepPage;
    const at = Math.max(this.#at, leading(frames, (frame) => frame.t_ns <= now) - 1);
    if (at !== this.#at) this.#go(at);
    if (at < frames.length - 1) this.scene.now = now;
    else if (this.#isAtEnd()) this.#play(false);
    else this.#forward();
  }

  #on(id, type, act) {
    byId(id).addEventListener(type, (event) => {
      this.#play(false);
      if (!this.#wanted) act(event);
    });
  }

  #play(playing) {
    this.#playing = playing;
    setText(byId("play"), playing ? "Pause" : "Play");
    byId("step").setAttribute("aria-live", playing ? "off" : "polite");
  }

  #isAtEnd() {
    return this.#stepPage.next === null && this.#at === this.#stepPage.frames.length - 1;
  }

  #back() {
    const { first, steps } = this.#stepPage;
    if (this.#at === 0 && first > 0) this.#fetch({ first: Math.max(0, first - steps) }, { step: first - 1 });
    else this.#go(this.#at - 1);
  }

  #forward() {
    const { frames, next } = this.#stepPage;
    if (this.#at === frames.length - 1 && next !== null) this.#fetch({ first: next }, { step: next });
    else this.#go(this.#at + 1);
  }

  #nextResult() {
    const isResult = ({ kind }) => RESULT_KINDS.includes(kind) || SAID_KINDS.includes(kind);
    const { frames } = this.#stepPage;
    const at = frames.findIndex((frame, index) => index > this.#at && frame.marks.some(isResult));
    if (this.#at === frames.length - 1) this.#forward();
    else this.#go(at < 0 ? Infinity : at);
  }

  #seek(ns) {
    const { frames, first, next } = this.#stepPage;
    const isElsewhere = (first > 0 && ns < frames[0].t_ns) || (next !== null && ns > frames.at(-1).t_ns);
    if (isElsewhere) this.#fetch({ from_ns: ns }, { ns });
    else this.#go(leading(frames, (frame) => frame.t_ns < ns));
  }

  #fetch(where, wanted) {
    this.#wanted = wanted;
    setText(byId("step"), "Replaying up to there…");
    this.#ask(where);
  }

  #go(index) {
    const { frames, first, next } = this.#stepPage;
    this.#at = Math.max(0, Math.min(frames.length - 1, index));
    const frame = frames[this.#at];
    Object.assign(this.scene, { state: frame.state, now: frame.t_ns, told: frame.n });
    byId("position").value = this.#at;
    for (const id of ["first", "back"]) byId(id).setAttribute("aria-disabled", this.#at === 0 && first === 0);
    for (const id of ["forward", "result", "last"]) byId(id).setAttribute("aria-disabled", this.#isAtEnd());
    const part = first > 0 || next !== null ? " in this part" : "";
    const news = newsOf(frame, frames[this.#at - 1]);
    fill(
      byId("step"),
      el("span.quiet", `Step ${this.#at + 1} of ${frames.length}${part} · ${seconds(frame.t_ns)} · `),
      frame.line ? el("code", frame.line) : frame.says || "Time passes",
      news && el("b", ` → ${news}`),
    );
  }
}

/** What a step brought, in a few words. */
function newsOf(frame, before) {
  const words = [
    ...frame.marks.map(({ kind, name }) => CONTACT_KINDS.includes(kind) && `${label(name)} ${kind}`),
    ...frame.marks.map(({ kind, name, state }) =>
      kind === "led" ? `${label(name)} ${state}` : HEADINGS[kind],
    ),
  ];
  for (const [at, flow] of (frame.state.flows ?? []).entries()) {
    for (const [position, step] of flow.steps.entries()) {
      const hasLost = step.count < before?.state.flows[at].steps[position].count;
      if (hasLost) words.push(`${step.name} now holds ${step.count || "nothing"}`);
    }
  }
  return [...new Set(words.filter(Boolean))].join(", ");
}

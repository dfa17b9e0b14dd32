// The latest result in large type, the orders, and the list of what happened.

const LISTED_LIVE = 100;
const whenAndWho = (mark) => [seconds(mark.t_ns), mark.rule].filter(Boolean).join(" · ");

function showResults(scene, canPress) {
  const latest = scene.newest(RESULT_KINDS, 1)[0] ?? scene.newest(OUTPUT_KINDS, 1)[0];
  const verdict = byId("verdict");
  if (isOutdated(verdict, scene, latest, canPress)) {
    verdict.className = `card ${latest?.kind ?? ""}`;
    const invitation = canPress
      ? "Press a key, or type its letter. Shift and the letter holds it."
      : "Each order and each miss will show here, with its reason.";
    fill(
      verdict,
      el(
        "p",
        el("strong", latest ? HEADINGS[latest.kind] : "No result yet"),
        latest && el("span.quiet", ` at ${whenAndWho(latest)}`),
      ),
      latest ? el("p.reason", wordsOf(latest)) : el("p", invitation),
    );
  }

  const most = scene.isLive ? LISTED_LIVE : scene.rig.kept;
  const kinds = [...RESULT_KINDS, ...SAID_KINDS];
  if (isOutdated(byId("log"), scene, scene.newest(kinds, 1)[0])) {
    showList(byId("log"), scene.newest(kinds, most), (mark) => [
      el("strong", HEADINGS[mark.kind]),
      el("span.quiet", ` ${whenAndWho(mark)}`),
      el("p", wordsOf(mark)),
    ]);
  }

  const group = scene.isLive ? "written" : "order";
  if (isOutdated(byId("orders"), scene, scene.last(group))) {
    setText(byId("orders-note"), scene.isLive ? "on disk" : "replayed, not written");
    showList(byId("orders"), scene.newest([group], most), (mark) =>
      mark.file
        ? [el("b", mark.file), el("span.quiet", ` ${mark.time.slice(11, 19)} · ${mark.rule}`)]
        : [el("b", seconds(mark.t_ns)), el("span.quiet", ` · ${mark.rule}`)],
    );
  }
}

function showList(list, marks, describe) {
  fill(
    list,
    marks.map((mark) => el(`li.${mark.kind}`, describe(mark))),
    !marks.length && el("li.quiet", "Nothing yet"),
  );
}

// A hit in a video: it plays from the start of its appearance, and a timeline has the video's other appearances.

import { failure, fill, html, icon, press, svg } from "./dom.js";
import { addHitView } from "./hit-views.js";
import { change } from "./model.js";
import { outline, viewBoxOf, wholeOf } from "./pictures.js";
import { isAccepted, rows } from "./review.js";
import { Film, Frames } from "./video-screens.js";
import { Track, framesOf } from "./video-track.js";
import { clock, placeOf } from "./wording.js";

const PLAYS = "The box is drawn where the object was found in the indexed frames.";
const STEPS = "This video cannot be played here, so these are its indexed frames.";

const kindOf = ({ mark, match }) => (mark ? (mark.right ? "right" : "wrong") : match ? "match" : "guess");

function appearance(row, duration, isCurrent, onclick) {
  const kind = kindOf(row), label = `${kind[0].toUpperCase()}${kind.slice(1)}, ${placeOf(row)}`;
  const button = html("button", { class: kind, title: label, "aria-label": label, "aria-current": isCurrent, onclick });
  const [start, end] = [row.start ?? row.time, row.end ?? row.time].map((time) => (100 * time) / duration);
  Object.assign(button.style, { left: `${start}%`, width: `${end - start}%` });
  return button;
}

function player(hit, frames, { example, follow, signal }, caption) {
  const own = () => rows().filter((row) => row.video === hit.video), duration = frames.at(-1).until, start = hit.start ?? hit.time;
  const track = new Track(frames, [hit, ...own().filter(isAccepted)], example, signal, draw);
  const overlay = svg("svg", { viewBox: viewBoxOf(wholeOf(hit)), "aria-hidden": true });
  const toggle = () => (screen.playing ? screen.pause() : screen.play());
  const stage = html("div", { class: "screen", onclick: toggle });
  const play = html("button", { class: "play", onclick: toggle }, "Play"), now = html("span", { class: "soft grows now" });
  const sound = html("button", { "aria-pressed": false, onclick: toggleSound }, "Sound");
  const slider = html("input", {
    type: "range", min: 0, max: duration, step: "any", "aria-label": "Time in the video",
    oninput: () => screen.seek(slider.valueAsNumber),
    onkeydown: (event) => {
      const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!by) return;
      event.preventDefault();
      step(by);
    },
  });
  const appearances = html("div", { role: "group", "aria-label": "Appearances" });
  let screen, wanted = start;

  function draw() {
    const box = screen.ready && track.boxAt(screen.time);
    if (screen.ready) slider.value = wanted = screen.time;
    fill(overlay, box && outline(box));
    now.textContent = slider.ariaValueText = `${clock(wanted)} of ${clock(duration)}`;
    // A text that is replaced between a press and its release can swallow the click.
    const label = screen.playing ? "Pause" : "Play";
    if (play.textContent !== label) play.textContent = label;
  }

  function drawAppearances() {
    const open = ({ source }) => (source === hit.source ? seek(start) : change({ hit: rows().findIndex((row) => row.source === source) }));
    fill(appearances, own().map((row) => appearance(row, duration, row.source === hit.source, () => open(row))));
  }

  function seek(time) {
    screen.seek((wanted = time));
  }

  function step(by) {
    screen.pause();
    seek((frames[track.frameAt(wanted) + by] ?? { time: wanted }).time);
  }

  function toggleSound() {
    press(sound, screen.element.muted);
    screen.element.muted = !screen.element.muted;
  }

  function use(next, words) {
    screen?.close();
    fill(stage, (screen = next).element, overlay);
    caption.textContent = words;
    sound.hidden = screen instanceof Frames;
    seek(wanted);
  }

  use(new Film(hit, draw, () => use(new Frames(track, draw), STEPS)), PLAYS);
  drawAppearances();
  follow(drawAppearances);
  signal.addEventListener("abort", () => screen.close());
  const stepper = (by, name, label) =>
    html("button", { class: "square", "aria-label": label, title: label, onclick: () => step(by) }, icon(name));
  return [
    stage,
    html("div", { class: "timeline" }, appearances, slider),
    html("div", { class: "row" }, play, stepper(-1, "before", "Previous frame"), stepper(1, "after", "Next frame"), now, sound),
  ];
}

function show(hit, view) {
  const element = html("div", { class: "player" }, html("div", { class: "screen" })), caption = html("figcaption");
  async function load() {
    try {
      const frames = await framesOf(hit, view.signal);
      if (!view.signal.aborted) fill(element, player({ ...hit, box: view.box }, frames, view, caption));
    } catch (error) {
      fill(element, failure(error, load));
    }
  }
  load();
  return [element, caption];
}

export const startPlayer = () => addHitView({ label: "Video", fits: (hit) => Boolean(hit.video), first: true, show });

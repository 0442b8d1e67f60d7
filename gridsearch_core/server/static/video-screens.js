// Two ways to show a video. Both have an `element`, `time`, `playing`, `seek`, `play`, `pause` and `close`.
// `time` is that of the picture on the screen, and `ready` is false while none is.

import { fill, html } from "./dom.js";
import { LARGE, image, sourceOf } from "./pictures.js";
import { TICK, encodedVideo } from "./video-track.js";

const SHAPE_TOLERANCE = 0.02;
const LONGEST_FRAME_SECONDS = 1;

/** The file, which starts by itself. `onfailure` is called if the browser cannot show it as the index has it. */
export class Film {
  constructor(hit, onchange, onfailure) {
    const video = (this.element = html("video", { playsinline: "", disablepictureinpicture: "", onerror: onfailure }));
    video.muted = true;
    video.onloadedmetadata = () => {
      // With a codec that it lacks, a browser may play the sound alone.
      const shape = video.videoWidth / video.videoHeight / (hit.size[0] / hit.size[1]);
      if (Math.abs(shape - 1) < SHAPE_TOLERANCE) this.play();
      else onfailure();
    };
    const follow = () => {
      onchange();
      cancelAnimationFrame(this.request);
      if (this.playing) this.request = requestAnimationFrame(follow);
    };
    video.onplay = video.onpause = video.onseeking = video.onseeked = video.onloadeddata = follow;
    video.src = `api/video?id=${encodedVideo(hit)}`;
  }

  get time() {
    return this.element.currentTime;
  }

  get ready() {
    return !this.element.seeking && this.element.readyState >= HTMLMediaElement.HAVE_CURRENT_DATA;
  }

  get playing() {
    return !this.element.paused;
  }

  seek(time) {
    this.element.currentTime = time + TICK / 2;
  }

  play() {
    // A refusal leaves it paused, and a fault also comes as an error event.
    this.element.play().catch(() => {});
  }

  pause() {
    this.element.pause();
  }

  /** Without a source, the browser drops its connection. */
  close() {
    this.element.onerror = null;
    this.element.removeAttribute("src");
    this.element.load();
    this.pause();
  }
}

/** The indexed frames, one after the other. */
export class Frames {
  element = html("div");
  time = 0;
  ready = false;
  playing = false;
  #track;
  #onchange;
  #wanted = null;
  #timer;

  constructor(track, onchange) {
    [this.#track, this.#onchange] = [track, onchange];
  }

  seek(time) {
    const frame = this.#track.frames[this.#track.frameAt(time)];
    const picture = (this.#wanted = image(sourceOf(frame, LARGE))), holder = html("div", {}, picture);
    const show = ({ type }) => {
      if (picture !== this.#wanted) return;
      [this.time, this.ready] = [frame.time, type === "load"];
      fill(this.element, holder);
      if (this.playing) this.#schedule();
      this.#onchange();
    };
    clearTimeout(this.#timer);
    picture.loading = "eager";
    for (const type of ["load", "error"]) picture.addEventListener(type, show);
  }

  #schedule() {
    const next = this.#track.frames[this.#track.frameAt(this.time) + 1];
    if (!next) return this.pause();
    this.#timer = setTimeout(() => this.seek(next.time), 1000 * Math.min(next.time - this.time, LONGEST_FRAME_SECONDS));
  }

  play() {
    this.playing = true;
    if (this.time === this.#track.frames.at(-1).time) this.seek(0);
    else this.#schedule();
    this.#onchange();
  }

  pause() {
    this.playing = false;
    clearTimeout(this.#timer);
    this.#onchange();
  }

  close() {
    this.#wanted = null;
    this.pause();
  }
}

// A floor that can be panned, zoomed and tapped. geometry.js says what spots, pixels and points are.

import { element } from "./dom.js";
import { Drawing } from "./drawing.js";
import * as geometry from "./geometry.js";
import { listen } from "./gestures.js";

const { clamp, spotOf } = geometry;

const SNAP_PX = 22; // half a fingertip
const MARGIN_PX = { side: 22, top: 70, bottom: 80 }; // clear of the controls that float on the map
const LEAST_VIEW_M = 10;
const LEAST_ZOOM = 0.005; // points a metre
const MOST_ZOOM = 600;
const LEAST_GRID_PX = 44;
const GLIDE_MS = 700; // as long as the dot's transition in page.css
const PICTURE_RETRY_MS = 2000;
const EMPTY = {
  cells: [],
  plan: null,
  scaled: true, // whether a metre is a metre yet
  ghost: null, // a second plan, which shows through
  advice: [], // numbered spots
  marks: [], // spots that place a plan
  picked: null, // the spot with the pin
};

export class FloorMap {
  #scene = EMPTY;
  #zoom = 20;
  #centre = [0, 0]; // the spot in the middle
  #size = [0, 0];
  #spacing = Infinity;
  #images = new Map(); // by picture
  #dots = new Map(); // by the position's key
  #following = false;
  #glide = 0;
  #frame = 0;
  #parts;

  // `onTap` gets the spot, and the cell and the advice mark that are near it.
  constructor(root, onTap) {
    this.root = root;
    // The cells lie above the dots, so that a dot hides none.
    const layers = { ground: "canvas", dots: "div", overlay: "canvas", crosshair: "div", ruler: "div", missing: "p" };
    this.#parts = Object.fromEntries(Object.entries(layers).map(([name, tag]) => [name, element(tag, "", name)]));
    root.prepend(...Object.values(this.#parts));
    const { overlay, missing } = this.#parts;
    Object.assign(missing, { textContent: "The floor plan did not load. Trying again…", role: "status", hidden: true });
    Object.assign(overlay, { tabIndex: 0, role: "application" });
    overlay.ariaLabel = "The map. Arrow keys move it, plus and minus zoom, and Enter picks the spot in the middle.";
    listen(overlay, {
      tap: (point = this.#middle()) => {
        const spot = this.#spot(point);
        const near = (things) => geometry.nearest(things, spot, SNAP_PX / this.#zoom);
        onTap?.(spot, near(this.#scene.cells), near(this.#scene.advice));
      },
      pan: (right, down) => {
        this.#following = false;
        this.#pan(right, down);
      },
      zoom: (factor, point) => this.zoom(factor, point),
    });
    new ResizeObserver(() => this.#resize()).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw());
  }

  // `EMPTY` lists the parts of a scene.
  show(parts) {
    const [before, scene] = [this.#scene, { ...EMPTY, ...parts }];
    if (Object.keys(scene).every((key) => same(scene[key], before[key]))) return;
    this.#scene = scene;
    if (!same(scene.cells, before.cells)) this.#spacing = geometry.usualSpacing(scene.cells);
    const pictures = [scene.plan, scene.ghost].filter(Boolean).map((plan) => plan.picture);
    this.#images = new Map(pictures.map((picture) => [picture, this.#images.get(picture) ?? this.#load(picture)]));
    if (scene.picked && !same(scene.picked, before.picked)) this.#reveal(scene.picked);
    this.#moved();
  }

  // One dot for each position. Among several, each needs a `key`, and may have a `label` and a `kind` to style it by.
  locate(positions) {
    const before = this.#dots;
    this.#dots = new Map(positions.map((one) => [one.key, { ...(before.get(one.key) ?? this.#newDot()), position: one }]));
    for (const [key, { dot }] of before) if (!this.#dots.has(key)) dot.remove();
    for (const [key, one] of this.#dots) {
      if (one.position !== before.get(key)?.position) this.#placeDot(one, before.has(key));
    }
    if (this.#leader() && positions[0] !== before.get(positions[0].key)?.position) this.#glideTo(this.#leader());
  }

  // Keeps the first dot in the middle, until the map is dragged or fitted.
  follow() {
    this.#following = true;
    if (this.#leader()) this.#glideTo(this.#leader());
  }

  fit({ keepFollowing = false } = {}) {
    const { cells, plan, advice } = this.#scene;
    const spots = [...cells.map(spotOf), ...advice.map(spotOf), ...(plan ? geometry.corners(plan) : [])];
    if (!spots.length && this.#dots.size > 1) spots.push(...[...this.#dots.values()].map((one) => spotOf(one.position)));
    if (!spots.length) spots.push([0, 0], [LEAST_VIEW_M, LEAST_VIEW_M]);
    const [xs, ys] = [0, 1].map((axis) => geometry.extent(spots.map((spot) => spot[axis])));
    const [width, height] = (this.#size = [this.root.clientWidth, this.root.clientHeight]);
    const { side, top, bottom } = MARGIN_PX;
    const across = ([low, high]) => (plan ? high - low : Math.max(1.08 * (high - low), LEAST_VIEW_M));
    const free = [width - 2 * side, Math.max(height - top - bottom, 0.6 * height)];
    this.#zoom = Math.max(Math.min(free[0] / across(xs), free[1] / across(ys)), LEAST_ZOOM);
    this.#following &&= keepFollowing;
    this.#moveTo(this.#leader() ?? [(xs[0] + xs[1]) / 2, (ys[0] + ys[1]) / 2]);
  }

  zoom(factor, point) {
    const about = point && !this.#leader() ? this.#spot(point) : this.#centre;
    const allowed = clamp(this.#zoom * factor, LEAST_ZOOM, MOST_ZOOM) / this.#zoom;
    this.#zoom *= allowed;
    this.#moveTo(this.#leader() ?? about.map((at, axis) => at + (this.#centre[axis] - at) / allowed));
  }

  focus() {
    this.#parts.overlay.focus({ preventScroll: true });
  }

  // The spot to follow. The floor holds still while it has a pin.
  #leader() {
    const [first] = this.#dots.values();
    return this.#following && first && !this.#scene.picked ? spotOf(first.position) : null;
  }

  #glideTo(spot) {
    const [from, start] = [this.#centre, performance.now()];
    const duration = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : GLIDE_MS;
    const step = () => {
      const left = duration && Math.max(1 - (performance.now() - start) / duration, 0) ** 2;
      this.#moveTo(spot.map((to, axis) => to + left * (from[axis] - to)));
      if (left && this.#leader()) this.#glide = requestAnimationFrame(step);
    };
    step();
  }

  // Pans just enough to bring a spot into view.
  #reveal(spot) {
    const [x, y] = this.#point(spot);
    const [width, height] = this.#size;
    const [top, bottom] = [MARGIN_PX.top + SNAP_PX, MARGIN_PX.bottom].map((margin) => Math.min(margin, height / 2));
    if (width) this.#pan(clamp(x, MARGIN_PX.side, width - MARGIN_PX.side) - x, clamp(y, top, height - bottom) - y);
  }

  #pan(right, down) {
    const [x, y] = this.#middle();
    this.#moveTo(this.#spot([x - right, y - down]));
  }

  #moveTo(spot) {
    cancelAnimationFrame(this.#glide);
    this.#centre = spot;
    this.#moved();
  }

  #moved() {
    for (const one of this.#dots.values()) this.#placeDot(one, false);
    this.#redraw();
  }

  // The sheet below changes height at every step, and the floor must hold still under the finger meanwhile.
  #resize() {
    const { clientWidth: width, clientHeight: height } = this.root;
    if (!width) return;
    const [oldWidth, oldHeight] = this.#size;
    this.#size = [width, height];
    if (width !== oldWidth) this.fit({ keepFollowing: true });
    else if (this.#leader()) this.#moveTo(this.#leader());
    else this.#pan(0, (oldHeight - height) / 2);
    const tapped = this.#scene.picked ?? this.#scene.marks.at(-1);
    if (tapped) this.#reveal(tapped);
    this.#draw();
  }

  #middle() {
    return this.#size.map((side) => side / 2);
  }

  // From spots to points. A frame whose y runs down is drawn so, or its plan would read backwards.
  #matrix() {
    const down = this.#scene.plan?.placement?.mirrored ? 1 : -1;
    const [x, y] = this.#centre;
    return new DOMMatrix([this.#zoom, 0, 0, down * this.#zoom, ...this.#middle()]).translate(-x, -y);
  }

  #point(spot) {
    return geometry.apply(this.#matrix(), spot);
  }

  #spot(point) {
    return geometry.apply(this.#matrix().inverse(), point);
  }

  #load(picture) {
    const image = new Image();
    const fetch = () => (image.src = `pictures/${picture}`);
    image.onload = image.onerror = ({ type }) => {
      image.failed = type === "error";
      if (image.failed) setTimeout(() => this.#images.get(picture) === image && fetch(), PICTURE_RETRY_MS);
      this.#redraw();
    };
    fetch();
    return image;
  }

  #newDot() {
    const [dot, region, core, label] = ["dot", "region", "core", "label"].map((name) => element("div", "", name));
    dot.append(region, core, label);
    this.#parts.dots.append(dot);
    return { dot, region, label };
  }

  #placeDot({ position, dot, region, label }, glide) {
    const [x, y] = this.#point(spotOf(position));
    const { long, short, radians } = geometry.ellipse(position);
    dot.classList.toggle("gliding", glide);
    dot.style.transform = `translate(${x}px, ${y}px)`;
    region.style.width = `${2 * long * this.#zoom}px`;
    region.style.height = `${2 * short * this.#zoom}px`;
    region.style.rotate = `${Math.sign(this.#matrix().d) * radians}rad`;
    dot.dataset.kind = position.kind ?? "";
    if (label.textContent !== (position.label ?? "")) label.textContent = position.label ?? "";
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw() {
    const { cells, plan, ghost, scaled, advice, marks, picked } = this.#scene;
    const { ruler, missing } = this.#parts;
    const matrix = this.#matrix();
    const point = (spot) => geometry.apply(matrix, spot);
    const step = geometry.roundUp(LEAST_GRID_PX / this.#zoom);
    Object.assign(ruler, { hidden: !scaled, textContent: `${step} m` });
    ruler.style.width = `${step * this.#zoom}px`;
    missing.hidden = ![...this.#images.values()].some((image) => image.failed);

    const [ground, overlay] = ["ground", "overlay"].map((name) => new Drawing(this.#parts[name], this.#size));
    const loaded = [plan, ghost].filter((one) => one && this.#images.get(one.picture).naturalWidth);
    if (!loaded.includes(plan)) ground.grid(point([0, 0]), step * this.#zoom);
    for (const one of loaded) {
      ground.picture(this.#images.get(one.picture), matrix.multiply(geometry.pictureMatrix(one)), one === ghost);
    }
    overlay.cells(
      cells.map((cell) => [cell, point(spotOf(cell))]),
      this.#spacing * this.#zoom,
    );
    for (const one of advice.toReversed()) overlay.advice(point(spotOf(one)), one.number);
    overlay.marks(marks.map(point));
    if (picked) overlay.pin(point(picked));
  }
}

// Lists are the same if their items are.
function same(one, other) {
  if (one === other || !Array.isArray(one) || !Array.isArray(other)) return one === other;
  return one.length === other.length && one.every((item, index) => same(item, other[index]));
}

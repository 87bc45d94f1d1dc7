// The floor on a canvas. A "spot" is [x, y] in metres with +y up; a "point" is in the screen's pixels.

import { apply, clamp, extent, nearest, pictureMatrix, roundUp, spotOf, usualSpacing } from "./geometry.js";
import { listen } from "./gestures.js";

const SNAP_PX = 22; // half a fingertip
const MARGIN_PX = { side: 22, top: 70, bottom: 80 }; // clear of the controls that float on the map
const LEAST_VIEW_M = 10;
const LEAST_ZOOM = 0.005; // pixels a metre
const MOST_ZOOM = 600;
const LEAST_GRID_PX = 44;
const LEAST_LABEL_PX = 56; // between neighbours, for their names to fit
const MOST_LABEL_CHARS = 12;

export class FloorMap {
  #scene = { cells: [], plan: null, marks: null };
  #zoom = 20;
  #origin = [0, 0]; // the point of spot [0, 0]
  #size = [0, 0];
  #spacing = Infinity;
  #image = new Image();
  #position = null;
  #fitted = false;
  #frame = 0;

  constructor(root, onTap) {
    this.root = root;
    this.canvas = root.querySelector("canvas");
    this.#image.onload = () => this.#redraw();
    listen(this.canvas, {
      tap: (point) => onTap(this.#spot(point), this.#cellNear(point)),
      pan: (right, down) => this.#pan(right, down),
      zoom: (factor, point) => this.zoom(factor, point),
    });
    new ResizeObserver(() => this.#resize()).observe(root);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#redraw());
  }

  // `scene` has the cells, the plan, the picked spot, the marks of a measurement, and whether there is a scale.
  show(scene) {
    if (scene.cells !== this.#scene.cells) this.#spacing = usualSpacing(scene.cells);
    if (scene.plan && scene.plan.picture !== this.#image.dataset.picture) {
      this.#image.dataset.picture = scene.plan.picture;
      this.#image.src = `pictures/${scene.plan.picture}`;
    }
    const changed = Object.keys(scene).some((key) => scene[key] !== this.#scene[key]);
    this.#scene = scene;
    if (changed) this.#redraw();
  }

  locate(position) {
    if (position === this.#position) return;
    const glide = Boolean(this.#position);
    this.#position = position;
    this.#placeDot(glide);
  }

  fit() {
    const { cells, plan } = this.#scene;
    const spots = cells.map(spotOf);
    if (plan) {
      for (const x of [0, plan.width]) {
        for (const y of [0, plan.height]) spots.push(apply(pictureMatrix(this.#scene), [x, y]));
      }
    }
    if (!spots.length) spots.push([0, 0], [LEAST_VIEW_M, LEAST_VIEW_M]);
    const [xs, ys] = [0, 1].map((axis) => extent(spots.map((spot) => spot[axis])));
    const [width, height] = (this.#size = [this.root.clientWidth, this.root.clientHeight]);
    const { side, top, bottom } = MARGIN_PX;
    const across = ([low, high]) => (plan ? high - low : Math.max(1.08 * (high - low), LEAST_VIEW_M));
    const free = [width - 2 * side, Math.max(height - top - bottom, height / 2)];
    this.#zoom = Math.max(Math.min(free[0] / across(xs), free[1] / across(ys)), LEAST_ZOOM);
    this.#fitted = width > 0;
    this.centre([(xs[0] + xs[1]) / 2, (ys[0] + ys[1]) / 2]);
  }

  centre([x, y]) {
    this.#origin = [this.#size[0] / 2 - x * this.#zoom, this.#size[1] / 2 + y * this.#zoom];
    this.#moved();
  }

  // Pans just enough to bring a spot into view.
  reveal(spot) {
    const [x, y] = this.#point(spot);
    const [width, height] = this.#size;
    const { side, top, bottom } = MARGIN_PX;
    this.#pan(clamp(x, side, width - side) - x, clamp(y, top, height - bottom) - y);
  }

  zoom(factor, [x, y] = this.#size.map((side) => side / 2)) {
    const allowed = clamp(this.#zoom * factor, LEAST_ZOOM, MOST_ZOOM) / this.#zoom;
    this.#zoom *= allowed;
    this.#origin = [x + (this.#origin[0] - x) * allowed, y + (this.#origin[1] - y) * allowed];
    this.#moved();
  }

  pixelOf(spot) {
    return apply(pictureMatrix(this.#scene).inverse(), spot);
  }

  #pan(right, down) {
    this.#origin = [this.#origin[0] + right, this.#origin[1] + down];
    this.#moved();
  }

  #moved() {
    this.#placeDot(false);
    this.#redraw();
  }

  // The sheet below changes height at every step, and the floor must hold still under the finger meanwhile.
  #resize() {
    const { clientWidth: width, clientHeight: height } = this.root;
    if (!width) return;
    const turned = width !== this.#size[0];
    this.#size = [width, height];
    if (turned || !this.#fitted) this.fit();
    if (this.#scene.picked) this.reveal(this.#scene.picked);
    this.#draw();
  }

  #point([x, y]) {
    return [this.#origin[0] + x * this.#zoom, this.#origin[1] - y * this.#zoom];
  }

  #spot([x, y]) {
    return [(x - this.#origin[0]) / this.#zoom, (this.#origin[1] - y) / this.#zoom];
  }

  #cellNear(point) {
    return nearest(this.#scene.cells, this.#spot(point), SNAP_PX / this.#zoom);
  }

  #placeDot(glide) {
    const dot = this.root.querySelector("#dot");
    dot.hidden = !this.#position;
    if (!this.#position) return;
    const [x, y] = this.#point(spotOf(this.#position));
    const { style } = dot.querySelector("#radius");
    dot.classList.toggle("gliding", glide);
    dot.style.transform = `translate(${x}px, ${y}px)`;
    style.width = style.height = `${2 * (this.#position.radius ?? 0) * this.#zoom}px`;
  }

  #redraw() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #draw() {
    [this.canvas.width, this.canvas.height] = this.#size.map((side) => Math.round(side * devicePixelRatio));
    const pen = this.canvas.getContext("2d");
    const styles = getComputedStyle(this.root);
    const colours = Object.fromEntries(
      ["pin", "faint", "paper", "line", "live", "surveyed", "thin", "unsurveyed"].map((name) => [
        name,
        styles.getPropertyValue(`--${name}`),
      ]),
    );
    pen.scale(devicePixelRatio, devicePixelRatio);
    const step = roundUp(LEAST_GRID_PX / this.#zoom);
    const ruler = this.root.querySelector("#ruler");
    ruler.hidden = !this.#scene.scaled;
    ruler.textContent = `${step} m`;
    ruler.style.width = `${step * this.#zoom}px`;
    if (this.#scene.plan) this.#drawPicture(pen);
    else this.#drawGrid(pen, colours, step * this.#zoom);
    this.#drawCells(pen, colours);
    this.#drawMarks(pen, colours);
  }

  #drawPicture(pen) {
    if (!this.#image.complete || !this.#image.naturalWidth) return;
    const { a, b, c, d, e, f } = new DOMMatrix([this.#zoom, 0, 0, -this.#zoom, ...this.#origin]).multiply(
      pictureMatrix(this.#scene),
    );
    pen.save();
    pen.transform(a, b, c, d, e, f);
    pen.imageSmoothingQuality = "medium";
    pen.drawImage(this.#image, 0, 0);
    pen.restore();
  }

  #drawGrid(pen, colours, gap) {
    const [width, height] = this.#size;
    pen.fillStyle = colours.line;
    for (let x = this.#origin[0] % gap; x < width; x += gap) pen.fillRect(Math.round(x), 0, 1, height);
    for (let y = this.#origin[1] % gap; y < height; y += gap) pen.fillRect(0, Math.round(y), width, 1);
  }

  #drawCells(pen, colours) {
    const apart = this.#spacing * this.#zoom;
    const radius = clamp(apart * 0.14, 2.5, 7);
    const [width, height] = this.#size;
    const inView = this.#scene.cells
      .map((cell) => [cell, this.#point(spotOf(cell))])
      .filter(([, [x, y]]) => x > -SNAP_PX && y > -SNAP_PX && x < width + SNAP_PX && y < height + SNAP_PX);
    pen.lineWidth = Math.min(2, radius / 2.5);
    for (const [{ coverage }, point] of inView) {
      disc(pen, point, radius, coverage === "surveyed" ? colours.surveyed : colours.paper, colours[coverage]);
      if (coverage === "thin") {
        pen.beginPath();
        pen.arc(...point, radius, Math.PI / 2, -Math.PI / 2);
        pen.fillStyle = colours.thin;
        pen.fill();
      }
    }
    if (apart < LEAST_LABEL_PX) return;
    Object.assign(pen, {
      font: `11px ${getComputedStyle(this.root).fontFamily}`,
      textAlign: "center",
      lineWidth: 3,
      lineJoin: "round",
    });
    Object.assign(pen, { fillStyle: colours.faint, strokeStyle: colours.paper });
    for (const [{ name }, [x, y]] of inView) {
      const label = name.length > MOST_LABEL_CHARS ? `${name.slice(0, MOST_LABEL_CHARS - 1)}…` : name;
      if (pen.measureText(label).width > apart) continue;
      pen.strokeText(label, x, y + radius + 13);
      pen.fillText(label, x, y + radius + 13);
    }
  }

  #drawMarks(pen, colours) {
    const points = (this.#scene.marks ?? []).map((spot) => this.#point(spot));
    Object.assign(pen, { lineWidth: 3, strokeStyle: colours.live });
    pen.beginPath();
    points.forEach((point, index) => (index % 2 ? pen.lineTo(...point) : pen.moveTo(...point)));
    pen.stroke();
    for (const point of points) disc(pen, point, 6, colours.paper, colours.live);
    if (!this.#scene.picked) return;
    const [x, y] = this.#point(this.#scene.picked);
    pen.beginPath();
    pen.arc(x, y - 25, 12, 0.84 * Math.PI, 0.16 * Math.PI);
    pen.lineTo(x, y);
    pen.closePath();
    Object.assign(pen, { fillStyle: colours.pin, strokeStyle: colours.paper, lineJoin: "round" });
    pen.stroke();
    pen.fill();
    disc(pen, [x, y - 25], 3, colours.paper, colours.paper);
  }
}

function disc(pen, point, radius, fillStyle, strokeStyle) {
  pen.beginPath();
  pen.arc(...point, radius, 0, 2 * Math.PI);
  Object.assign(pen, { fillStyle, strokeStyle });
  pen.fill();
  pen.stroke();
}

// What the map's canvases show. Everything here is in the screen's points.

import { clamp } from "./geometry.js";

const LEAST_LABEL_PX = 56; // between neighbours, for their names to fit
const MOST_LABEL_CHARS = 12;
const GHOST_OPACITY = 0.45;
const COLOURS = ["pin", "ink", "faint", "paper", "line", "live", "surveyed", "thin", "unsurveyed", "advised"];

// Cuts between the characters that a reader sees: an emoji can be many code points.
export function shortened(name) {
  const characters = [...new Intl.Segmenter().segment(name)].map(({ segment }) => segment);
  return characters.length > MOST_LABEL_CHARS ? `${characters.slice(0, MOST_LABEL_CHARS - 1).join("")}…` : name;
}

export class Drawing {
  #pen;
  #size;
  #colours;
  #font;

  // Clears the canvas.
  constructor(canvas, size) {
    [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
    const styles = getComputedStyle(canvas);
    this.#size = size;
    this.#colours = Object.fromEntries(COLOURS.map((name) => [name, styles.getPropertyValue(`--${name}`)]));
    this.#font = styles.fontFamily;
    this.#pen = canvas.getContext("2d");
    this.#pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.#pen, { lineJoin: "round", textAlign: "center", textBaseline: "middle" });
  }

  // A ghost lets the picture under it show through.
  picture(image, { a, b, c, d, e, f }, ghost) {
    const pen = this.#pen;
    pen.save();
    pen.transform(a, b, c, d, e, f);
    pen.imageSmoothingQuality = "medium";
    if (ghost) Object.assign(pen, { globalAlpha: GHOST_OPACITY, globalCompositeOperation: "multiply" });
    pen.drawImage(image, 0, 0);
    pen.restore();
  }

  grid(origin, gap) {
    const [width, height] = this.#size;
    this.#pen.fillStyle = this.#colours.line;
    for (let x = origin[0] % gap; x < width; x += gap) this.#pen.fillRect(Math.round(x), 0, 1, height);
    for (let y = origin[1] % gap; y < height; y += gap) this.#pen.fillRect(0, Math.round(y), width, 1);
  }

  // `cells` are pairs of a cell and its point. `apart` is the usual gap between them.
  cells(cells, apart) {
    const [pen, colours] = [this.#pen, this.#colours];
    const radius = clamp(apart * 0.14, 2.5, 7);
    const inView = cells.filter(([, point]) =>
      point.every((at, axis) => at > -LEAST_LABEL_PX && at < this.#size[axis] + LEAST_LABEL_PX),
    );
    pen.lineWidth = Math.min(2, radius / 2.5);
    for (const [{ coverage }, point] of inView) {
      this.#disc(point, radius, coverage === "surveyed" ? colours.surveyed : colours.paper, colours[coverage]);
      if (coverage === "thin") {
        pen.beginPath();
        pen.arc(...point, radius, Math.PI / 2, -Math.PI / 2);
        pen.fillStyle = colours.thin;
        pen.fill();
      }
    }
    if (apart < LEAST_LABEL_PX) return;
    Object.assign(pen, {
      font: `12px ${this.#font}`,
      lineWidth: 3,
      fillStyle: colours.faint,
      strokeStyle: colours.paper,
    });
    for (const [{ name }, [x, y]] of inView) {
      const label = shortened(name);
      if (pen.measureText(label).width > apart) continue;
      pen.strokeText(label, x, y + radius + 14);
      pen.fillText(label, x, y + radius + 14);
    }
  }

  // A spot that is worth another visit.
  advice(point, number) {
    this.#pen.lineWidth = 2;
    this.#disc(point, 11, this.#colours.advised, this.#colours.paper);
    Object.assign(this.#pen, { font: `bold 13px ${this.#font}`, fillStyle: this.#colours.paper });
    this.#pen.fillText(number, point[0], point[1] + 1);
  }

  // The taps that place a plan, with a line through them.
  marks(points) {
    const pen = this.#pen;
    Object.assign(pen, { lineWidth: 3, strokeStyle: this.#colours.live });
    pen.beginPath();
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
    for (const point of points) this.#disc(point, 6, this.#colours.paper, this.#colours.live);
  }

  pin([x, y]) {
    const [pen, colours] = [this.#pen, this.#colours];
    pen.beginPath();
    pen.arc(x, y - 25, 12, 0.84 * Math.PI, 0.16 * Math.PI);
    pen.lineTo(x, y);
    pen.closePath();
    Object.assign(pen, { lineWidth: 3, fillStyle: colours.pin, strokeStyle: colours.paper });
    pen.stroke();
    pen.fill();
    this.#disc([x, y - 25], 3, colours.paper, colours.paper);
  }

  #disc(point, radius, fillStyle, strokeStyle) {
    this.#pen.beginPath();
    this.#pen.arc(...point, radius, 0, 2 * Math.PI);
    Object.assign(this.#pen, { fillStyle, strokeStyle });
    this.#pen.fill();
    this.#pen.stroke();
  }
}

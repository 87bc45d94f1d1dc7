// Spots in metres, and where a picture lies among them.

const NOMINAL_WIDTH_M = 30; // of a picture that has no scale yet, nor cells to go by

export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

export function spotOf({ x, y }) {
  return [x, y];
}

export function nearest(cells, [x, y], within = Infinity) {
  let best = null;
  for (const cell of cells) {
    const metres = Math.hypot(cell.x - x, cell.y - y);
    if (metres < within) [best, within] = [cell, metres];
  }
  return best;
}

// From a picture's pixels to spots.
export function pictureMatrix({ plan, cells }) {
  const { scale, x, y, angle } = plan.placement ?? under(cells, plan);
  return new DOMMatrix().translate(x, y).rotate(angle).scale(scale, -scale);
}

// Until it is placed, a picture lies under the cells, wherever their frame puts them.
function under(cells, { width, height }) {
  const [[left, right], [bottom, top]] = ["x", "y"].map((axis) =>
    extent(cells.length ? cells.map((cell) => cell[axis]) : [0]),
  );
  const scale = Math.max((right - left) / width, (top - bottom) / height) || NOMINAL_WIDTH_M / width;
  return { scale, x: (left + right - scale * width) / 2, y: (bottom + top + scale * height) / 2, angle: 0 };
}

export function apply(matrix, [x, y]) {
  return spotOf(matrix.transformPoint({ x, y }));
}

// The median distance to the next cell, from a sample.
export function usualSpacing(cells) {
  const stride = Math.ceil(cells.length / 25);
  const gaps = cells
    .filter((_, index) => index % stride === 0)
    .map((cell) => {
      const others = cells.filter((other) => other.x !== cell.x || other.y !== cell.y);
      return others.length ? distance(spotOf(cell), spotOf(nearest(others, spotOf(cell)))) : Infinity;
    })
    .sort((a, b) => a - b);
  return gaps[gaps.length >> 1] ?? Infinity;
}

// To 1, 2 or 5 times a power of ten.
export function roundUp(value) {
  const power = Math.floor(Math.log10(value));
  return [1, 2, 5, 10].map((digit) => Number(`${digit}e${power}`)).find((round) => round >= value);
}

export function extent(values) {
  return values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

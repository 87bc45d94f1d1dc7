// A "spot" is [x, y] in metres, a "pixel" is on a floor plan's picture, and a "point" is on the screen.

const NOMINAL_WIDTH_M = 30; // of a picture that has no scale yet
const CHI_SQUARED_90 = 4.6; // the squared Mahalanobis distance that holds 90% of a plane Gaussian

export function distance(a, b) {
  return Math.hypot(a[0] - b[0], a[1] - b[1]);
}

export function spotOf({ x, y }) {
  return [x, y];
}

// The nearest of some things that have x and y.
export function nearest(things, [x, y], within = Infinity) {
  let best = null;
  for (const thing of things) {
    const metres = Math.hypot(thing.x - x, thing.y - y);
    if (metres < within) [best, within] = [thing, metres];
  }
  return best;
}

// From a plan's pixels to spots.
export function pictureMatrix({ placement, width }) {
  const { scale, x, y, angle, mirrored } = placement ?? { scale: NOMINAL_WIDTH_M / width, x: 0, y: 0, angle: 0 };
  return new DOMMatrix()
    .translate(x, y)
    .rotate(angle)
    .scale(scale, mirrored ? scale : -scale);
}

export function corners(plan) {
  return [0, plan.width].flatMap((x) => [0, plan.height].map((y) => apply(pictureMatrix(plan), [x, y])));
}

export function pixelOf(plan, spot) {
  return apply(pictureMatrix(plan).inverse(), spot);
}

export function apply(matrix, [x, y]) {
  return spotOf(matrix.transformPoint({ x, y }));
}

// The region that holds the true position 9 times in 10: its half axes in metres, and the longer one's angle from +x.
export function ellipse({ covariance, radius = 0 }) {
  if (!covariance) return { long: radius, short: radius, radians: 0 };
  const [xx, xy, yy] = covariance;
  const [mean, spread] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  const [long, short] = [mean + spread, mean - spread].map((variance) =>
    Math.sqrt(CHI_SQUARED_90 * Math.max(variance, 0)),
  );
  return { long, short, radians: Math.atan2(2 * xy, xx - yy) / 2 };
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

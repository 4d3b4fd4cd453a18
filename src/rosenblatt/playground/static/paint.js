// What every picture shares: the theme's colours, sharp canvases, and the classes' marks.

export const byId = (id) => document.getElementById(id);

/** Strings among the children become text, never markup. */
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

/** Leaves an unchanged text alone, or a screen reader would say it again at each frame. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export const decode = (base64) => Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));

export const short = (value, digits = 3) => String(Number(value.toPrecision(digits))).replace("-", "−");

export const theme = {};

export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  for (const name of ["card", "ink", "muted", "rule", "edge"]) theme[name] = colour(name);
  theme.classes = Array.from({ length: 8 }, (_, index) => colour(`class-${index}`));
  const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
  theme.channels = theme.classes.map(channels);
  theme.cardChannels = channels(theme.card);
  theme.font = `11px ${style.fontFamily}`;
}

/** Writes a pixel that is `strength` of the way from the card's colour to a class's. */
export function tint(pixels, index, label, strength) {
  const from = theme.cardChannels;
  const to = theme.channels[label];
  for (let channel = 0; channel < 3; channel++) {
    pixels[4 * index + channel] = from[channel] + (to[channel] - from[channel]) * strength;
  }
  pixels[4 * index + 3] = 255;
}

/** A canvas holding the pixels that `fill` writes. */
export function bitmap(canvas, width, height, fill) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const image = new ImageData(width, height);
  fill(image.data);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** A cleared context that draws in CSS pixels at the screen's full resolution. */
export function surface(canvas, width = canvas.clientWidth, height = canvas.clientHeight) {
  const [across, down] = [width, height].map((size) => Math.max(1, Math.round(size * devicePixelRatio)));
  if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: theme.font, textAlign: "center", textBaseline: "middle" });
  return { pen, width, height };
}

/** Round numbers within a range, about `count` of them. */
export function ticks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.999);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

/** Shortens text to a width, with an ellipsis. */
export function fitted(pen, text, width) {
  if (pen.measureText(text).width <= width) return text;
  const letters = [...text].slice(0, 100);
  while (letters.length > 1 && pen.measureText(`${letters.join("")}…`).width > width) letters.pop();
  return `${letters.join("")}…`;
}

// Each class's corners, turn, size, and how deep the notches between its corners are.
const SHAPES = [[4, 0.125, 1.25], [24, 0, 1.05], [3, 0, 1.4], [4, 0, 1.35], [3, 0.5, 1.4], [5, 0, 1.5, 0.5], [4, 0, 1.6, 0.4], [4, 0.125, 1.6, 0.4]];

export function mark(pen, x, y, radius, shape, colour, isTest) {
  const [corners, turn, size, notch] = SHAPES[shape];
  const count = notch ? 2 * corners : corners;
  pen.beginPath();
  for (let index = 0; index < count; index++) {
    const angle = 2 * Math.PI * (index / count + turn);
    const reach = radius * size * (notch && index % 2 ? notch : 1);
    pen.lineTo(x + reach * Math.sin(angle), y - reach * Math.cos(angle));
  }
  pen.closePath();
  Object.assign(pen, isTest
    ? { fillStyle: theme.card, strokeStyle: colour, lineWidth: 1.2 }
    : { fillStyle: colour, strokeStyle: theme.card, lineWidth: 0.8 });
  pen.fill();
  pen.stroke();
}

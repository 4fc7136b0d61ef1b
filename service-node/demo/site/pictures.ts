/** The site's pictures, drawn here as PNG because Tor Browser shows no SVG at Safest. */
import { crc32, deflateSync } from 'node:zlib';
import { uint32 } from '../../../sdk-ts/wire/bytes.js';

export const PICTURE_WIDTH = 1200;
export const PICTURE_HEIGHT = 600;
const HORIZON = 400;

/** Colours are 0xRRGGBB. */
interface Scene {
  sky: number;
  glow: number;
  sea: number;
  land: number;
  light: number;
  sun: { x: number; y: number; radius: number };
}

const SCENES = {
  dusk: {
    sky: 0x35386b,
    glow: 0xf5a066,
    sea: 0x232a52,
    land: 0x17162b,
    light: 0xffe9b8,
    sun: { x: 400, y: 360, radius: 70 },
  },
  night: {
    sky: 0x0a1230,
    glow: 0x35598c,
    sea: 0x0c1a38,
    land: 0x060a18,
    light: 0xeef2ff,
    sun: { x: 260, y: 140, radius: 42 },
  },
  dawn: {
    sky: 0x8fbccb,
    glow: 0xfbe6c8,
    sea: 0x4f8c9c,
    land: 0x2c4a55,
    light: 0xfffcf0,
    sun: { x: 520, y: 260, radius: 54 },
  },
} satisfies Record<string, Scene>;

export type PictureName = keyof typeof SCENES;

const drawn = new Map<PictureName, Buffer>();

export function picture(name: PictureName): Buffer {
  const png = drawn.get(name) ?? encodePng((x, y) => colourAt(SCENES[name], x, y));
  drawn.set(name, png);
  return png;
}

/** Paints back to front. An amount that is a distance in pixels gives a smooth edge. */
function colourAt({ sky, glow, sea, land, light, sun }: Scene, x: number, y: number): number {
  let colour: number;
  if (y < HORIZON) {
    colour = mix(sky, glow, (y / HORIZON) ** 2);
    colour = mix(colour, light, sun.radius - Math.sqrt((x - sun.x) ** 2 + (y - sun.y) ** 2));
    if (x < 940 && Math.abs(y - 152) < (940 - x) / 12) colour = mix(colour, light, (x - 480) / 900);
  } else {
    const depth = y - HORIZON;
    colour = mix(glow, sea, 0.45 + depth / 300);
    const stripe = Math.floor(depth / 7);
    const glitter = sun.radius * (1 + 0.5 * Math.sin(stripe * 1.7)) - Math.abs(x - sun.x);
    if (stripe % 2 === 1 && glitter > 0) colour = mix(colour, light, 0.7 - depth / 280);
  }
  if (x < 640) return colour;

  const cliff = 320 + 130 / (1 + Math.exp((x - 790) / 36)) + 5 * Math.sin(x / 37);
  const fromAxis = Math.abs(x - 940);
  colour = mix(colour, land, Math.min(y - cliff, 436 + (x - 640) / 14 - y));
  if (y >= 168 && y < 340) colour = mix(colour, land, 16 + (y - 168) / 14 - fromAxis);
  if (y >= 166 && y < 173) colour = mix(colour, land, 25 - fromAxis);
  if (y >= 140 && y < 166) colour = mix(colour, light, 14 - fromAxis);
  if (y < 140) colour = mix(colour, land, y - 120 - fromAxis);
  return colour;
}

function mix(from: number, to: number, amount: number): number {
  if (amount <= 0) return from;
  if (amount >= 1) return to;
  const channel = (shift: number) =>
    Math.round(((from >> shift) & 255) * (1 - amount) + ((to >> shift) & 255) * amount) << shift;
  return channel(16) | channel(8) | channel(0);
}

function encodePng(pixel: (x: number, y: number) => number): Buffer {
  // Each row begins with its filter type, which stays 0: none.
  const rowBytes = 1 + 3 * PICTURE_WIDTH;
  const rows = Buffer.alloc(rowBytes * PICTURE_HEIGHT);
  for (let y = 0; y < PICTURE_HEIGHT; y++) {
    for (let x = 0; x < PICTURE_WIDTH; x++) {
      rows.writeUIntBE(pixel(x, y), y * rowBytes + 1 + 3 * x, 3);
    }
  }
  const eightBitRgb = Buffer.of(8, 2, 0, 0, 0);
  return Buffer.concat([
    Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'),
    chunk('IHDR', Buffer.concat([uint32(PICTURE_WIDTH), uint32(PICTURE_HEIGHT), eightBitRgb])),
    chunk('IDAT', deflateSync(rows)),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}

function chunk(type: string, data: Buffer): Buffer {
  const body = Buffer.concat([Buffer.from(type), data]);
  return Buffer.concat([uint32(data.length), body, uint32(crc32(body))]);
}

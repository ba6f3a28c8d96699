// The files of a MachineConfig, whose contents are data URLs.
import { gunzipSync } from 'node:zlib';
import { type JsonObject, objectsAt, textAt } from '../json/value.ts';

// Ignition's parser is stricter than a browser's.
const MEDIA_TYPE = String.raw`(?:text|image|audio|video|application|message|multipart|x-)[\w.+-]*/[\w.+-]+`;
const DATA_URL = new RegExp(`^data:((?:${MEDIA_TYPE})?(?:;[\\w.-]+=[^\\s;,]+)*(?:;base64)?),(.*)$`, 's');
const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;
const NEEDS_ESCAPE = /%(?![\da-f]{2})|[^!-~]|[<>#"{}|\\^[\]`]/i;
/** Text rarely shrinks further, and a small file must not unpack into a large one. */
const MAX_EXPANSION = 50;

export const filesOf = (machineConfig: unknown): JsonObject[] =>
  objectsAt(machineConfig, 'spec', 'config', 'storage', 'files');

export const unitsOf = (machineConfig: unknown): JsonObject[] =>
  objectsAt(machineConfig, 'spec', 'config', 'systemd', 'units');

/** Undefined for anything but a well-formed data URL. */
export function bytesOfDataUrl(source: string): Buffer | undefined {
  const [, header, data] = DATA_URL.exec(source) ?? [];
  if (header === undefined || data === undefined) return undefined;
  if (header.endsWith(';base64')) {
    const isWhole = BASE64.test(data) && data.length % 4 === 0;
    return isWhole ? Buffer.from(data, 'base64') : undefined;
  }
  if (NEEDS_ESCAPE.test(data)) return undefined;
  return Buffer.from(
    data.replace(/%(..)/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16))),
    'latin1',
  );
}

export const isGzip = (bytes: Buffer): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;

/** Undefined where they are no text, or cannot be unpacked. */
export function textOfBytes(bytes: Buffer): string | undefined {
  try {
    const plain = isGzip(bytes) ? gunzipSync(bytes, { maxOutputLength: bytes.length * MAX_EXPANSION }) : bytes;
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(plain);
  } catch {
    return undefined;
  }
}

export function textOfFile(file: JsonObject): string | undefined {
  const bytes = bytesOfDataUrl(textAt(file, 'contents', 'source') ?? '');
  return bytes && textOfBytes(bytes);
}

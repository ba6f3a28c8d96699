// The contents of the nodes' files: how Ignition encodes them in a MachineConfig, and which texts the machine-config
// operator can embed in the files that it renders itself.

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

/** Returns undefined for anything but a well-formed data URL. */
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

/** Returns undefined if the bytes are not UTF-8 text, or are gzip data that cannot be unpacked. */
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

interface EmbeddingFault {
  /** Identifies the fault without its line number, which an edit may change. */
  sort: 'character' | 'line-break' | 'indentation';
  /** The message quotes nothing of the text, which may hold a credential. */
  message: string;
}

const OUTCOME = 'The machine config operator cannot render such a file, and no pool gets any new config until it can.';

const UNPRINTABLE = /[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
/** YAML ends a line at these too, but the template indents only what follows a line feed. */
const UNINDENTED_BREAK = /[\r\x85\u2028\u2029](?![\n\r\x85\u2028\u2029]|$)/;

const codeOf = (character: string): string =>
  `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;

const indentOf = (line: string): number => line.search(/[^ ]|$/);

/** A block scalar takes its indentation from its first line, or from a longer blank line above that. */
function indentationFault(text: string): string | undefined {
  if (!/^[\r\n]*[ \t]/.test(text)) return undefined;
  const lines = text.split('\n').map((line) => line.replace(/\r+$/, ''));
  const hasText = (line: string): boolean => indentOf(line) < line.length;
  const first = lines.findIndex(hasText);
  const line = lines[first];
  if (line === undefined) return undefined;
  if (line[indentOf(line)] === '\t') return `Line ${first + 1}, the first with text, is indented with a tab.`;
  const depth = lines.slice(0, first + 1).reduce((most, each) => Math.max(most, indentOf(each)), 0);
  const end = lines.findIndex((each) => hasText(each) && indentOf(each) < depth);
  // What follows the block's end is read as YAML, where a comment does no harm.
  const isHarmless = end < 0 || lines.slice(end).every((each) => /^ *(?:#|$)/.test(each));
  return isHarmless ? undefined : `The file starts with more spaces than line ${end + 1} does.`;
}

/**
 * The machine-config operator pastes cloud.conf and the trust bundle into YAML templates, as block scalars, and parses
 * the result. A text that a block scalar cannot hold stops it from rendering any config, for every pool.
 */
export function embeddingFault(text: string): EmbeddingFault | undefined {
  const characters = [
    ['character', UNPRINTABLE, 'the unprintable character', 'Remove it.'],
    ['line-break', UNINDENTED_BREAK, 'the line break', 'End lines with LF or CRLF.'],
  ] as const;
  for (const [sort, pattern, what, remedy] of characters) {
    const found = pattern.exec(text);
    if (!found) continue;
    const line = text.slice(0, found.index).split('\n').length;
    return { sort, message: `Line ${line} has ${what} ${codeOf(found[0])}. ${OUTCOME} ${remedy}` };
  }
  const cause = indentationFault(text);
  if (!cause) return undefined;
  return { sort: 'indentation', message: `${cause} ${OUTCOME} Remove the white space at its start.` };
}

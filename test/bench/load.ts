// The same load generator, with the same connections, for the hub and for what it is compared with.
import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { scratchFolder } from '../support/process.ts';

export const CONNECTIONS = 128;
const SCRIPT = fileURLToPath(new URL('replay.lua', import.meta.url));
const file = join(scratchFolder('bench'), 'requests');

export function rawRequest(method, path, token, { body = undefined, etag = undefined } = {}) {
  const text = body === undefined ? '' : JSON.stringify(body);
  const type = method === 'PATCH' ? 'merge-patch+json' : 'json';
  const lines = [
    `${method} ${path} HTTP/1.1`,
    'Host: 127.0.0.1',
    `Authorization: Bearer ${token}`,
    ...(etag ? [`If-None-Match: ${etag}`] : []),
    ...(text ? [`Content-Type: application/${type}`, `Content-Length: ${Buffer.byteLength(text)}`] : []),
  ];
  return `${lines.join('\r\n')}\r\n\r\n${text}`;
}

async function wrk(url, requests, seconds, connections, ...more) {
  writeFileSync(file, requests.join('\0'));
  const flags = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout=30s', '-s', SCRIPT];
  const started = performance.now();
  const { stdout } = await promisify(execFile)('wrk', [...flags, url, '--', file, ...more]);
  const summary = /^\{.*\}$/m.exec(stdout);
  return { seconds: (performance.now() - started) / 1000, summary: summary && JSON.parse(summary[0]) };
}

/** Requests a second, going round the list. */
export async function rateOf(url, requests, seconds, connections = CONNECTIONS) {
  const { summary } = await wrk(url, requests, seconds, connections);
  if (summary.errors > 0) throw new Error(`${summary.errors} requests to ${url} failed`);
  return summary.requests / (summary.micros / 1e6);
}

/** Seconds until each request has been answered with `status`. */
export async function timeToAnswer(url, requests, status, connections = CONNECTIONS) {
  const { seconds, summary } = await wrk(url, requests, 600, connections, String(status));
  if (summary) throw new Error(`${url} did not answer its ${requests.length} requests`);
  return seconds;
}

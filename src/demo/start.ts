import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startNodeHub } from '../runtime/node.ts';

export interface Demo {
  url: string;
  token: string;
  stop(): Promise<void>;
}

export async function startDemo(port: string): Promise<Demo> {
  const folder = mkdtempSync(join(tmpdir(), 'fleetconf-demo-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const token = `demo_${randomBytes(12).toString('hex')}`;
  // Nothing is taken from the environment, so the demo cannot reach a real hub's data.
  const hub = await startNodeHub({
    PORT: port,
    HOST: '127.0.0.1',
    FLEETCONF_DATA_DIR: folder,
    FLEETCONF_ADMIN_TOKEN: token,
    FLEETCONF_LOG_LEVEL: 'warn',
  });
  return { url: hub.url, token, stop: hub.stop };
}

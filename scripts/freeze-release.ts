// Writes what every later release must stay compatible with, under the version in package.json:
//   node --import tsx scripts/freeze-release.ts [data] [migrations] [openapi] [exports]

import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { brotliCompressSync, constants } from 'node:zlib';
import { openApiDocument } from '../src/api/app.ts';
import { backUp } from '../src/runtime/backup.ts';
import { knownMigrations } from '../src/store/migrate.ts';
import { thirtyObjects } from '../test/bench/clusters.ts';
import { exportedNames } from '../test/compatibility/exports.ts';
import { AGELESS, fixtureOf } from '../test/compatibility/releases.ts';
import { readFleet, seedFleet } from '../test/runtime/support/fleet.ts';
import { ROOT, startHub } from '../test/support/hub.ts';

const { version } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'));

function writeJson(file: string, value: unknown): void {
  writeFileSync(fixtureOf(version, file), `${JSON.stringify(value)}\n`);
}

async function data(): Promise<void> {
  const hub = await startHub(AGELESS);
  const { tokens } = await seedFleet(hub);
  // A list of objects this large is stored in a form of its own.
  await hub.api('PUT', '/v1/clusters/objects', { release: '4.20', objects: thirtyObjects(0) });
  await sleep(1000 * Number(AGELESS.FLEETCONF_SILENT_AFTER_SECONDS) + 100);
  const etag = (await hub.request('GET', '/v1/clusters/prod/bundle')).headers.get('etag');
  writeJson('answers.json', { tokens, etag, answers: await readFleet(hub) });
  await hub.stop();

  rmSync(fixtureOf(version, 'backup.gz'), { force: true });
  await backUp(hub.env, fixtureOf(version, 'backup.gz'));
  const archive = execFileSync('tar', ['-cf', '-', '-C', hub.env.FLEETCONF_DATA_DIR, '.'], { maxBuffer: 2 ** 28 });
  // The folder holds three nearly equal databases, which only a wide window sees.
  const params = { [constants.BROTLI_PARAM_LGWIN]: 24, [constants.BROTLI_PARAM_QUALITY]: 9 };
  writeFileSync(fixtureOf(version, 'folder.tar.br'), brotliCompressSync(archive, { params }));
}

const PARTS: Record<string, () => unknown> = {
  data,
  migrations: () =>
    writeJson(
      'migrations.json',
      knownMigrations().map(({ hash }) => hash),
    ),
  openapi: async () => writeJson('openapi.json', await openApiDocument()),
  exports: async () => writeJson('exports.json', await exportedNames()),
};

mkdirSync(fixtureOf(version, ''), { recursive: true });
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS)) {
  const part = PARTS[name];
  if (!part) throw new Error(`There is no part ${name}. Name ${Object.keys(PARTS).join(', ')}, or none for all`);
  await part();
}

// A plan of a large repository, against the `diff` of release 0.1.0 on the same files.
import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { inBatches } from '../../src/store/statements.ts';
import { compile } from '../support/compile.ts';
import { auditRate } from '../support/documents.ts';
import { CLEAN_ENV, ROOT, startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { releasedSource } from '../support/released.ts';
import { clusterName, median, memoryMb, range } from './measures.ts';

const FILES = Number(process.env.BENCH_FILES ?? 2000);
const CLUSTERS = FILES * 5;
const ROUNDS = 3;
const HEAP = '--max-old-space-size=256';
const TICKS_A_SECOND = 100;

const SHAPES = ['aws', 'azure', 'vsphere'].map((name) => parse(readFileSync(`${ROOT}examples/${name}.yaml`, 'utf8')));
const clusterOf = (i, more = {}) => ({ ...SHAPES[i % SHAPES.length], labels: { env: 'prod' }, ...more });

function folderOf(documents) {
  const folder = scratchFolder('files');
  for (const [name, document] of documents) writeFileSync(join(folder, `${name}.yaml`), stringify(document));
  return folder;
}

/** User and system time, from /proc/PID/stat: a process's own at field 14, and its ended children's at 16. */
function cpuSeconds(pid, field) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[field - 3]) + Number(fields[field - 2])) / TICKS_A_SECOND;
}

async function startRelease(source, server) {
  const nodeArguments = [HEAP, await compile(source)];
  const hub = await startHub({ DATABASE_URL: await server.createDatabase() }, { nodeArguments });
  const env = { ...CLEAN_ENV, FLEETCONF_URL: hub.url, FLEETCONF_TOKEN: hub.token };
  const spent = () => cpuSeconds('self', 16) + cpuSeconds(hub.pid, 14);

  async function run(words, exitCode = 0) {
    const [before, started] = [spent(), performance.now()];
    const out = await new Promise((resolve, reject) => {
      const child = execFile(
        process.execPath,
        [...nodeArguments, ...words],
        { env, maxBuffer: 2 ** 28 },
        (_, out, err) =>
          child.exitCode === exitCode ? resolve(out) : reject(new Error(`${words[0]} failed: ${err.slice(-2000)}`)),
      );
    });
    return { out, cpuSeconds: spent() - before, seconds: (performance.now() - started) / 1000 };
  }
  return { hub, run };
}

export async function* benchPlan() {
  const server = await startPostgres();
  const [now, released] = [await startRelease(ROOT, server), await startRelease(await releasedSource(), server)];
  const whole = folderOf(range(0, CLUSTERS).map((i) => [clusterName(i), clusterOf(i)]));
  const { out: _, ...creation } = await now.run(['apply', whole]);
  yield { of: `applying ${CLUSTERS} new clusters as one plan`, ...creation };
  for (const batch of inBatches(range(0, CLUSTERS), 50)) {
    await Promise.all(batch.map((i) => released.hub.api('PUT', `/v1/clusters/${clusterName(i)}`, clusterOf(i))));
  }

  const edited = range(0, FILES).map((i) => [clusterName(i), clusterOf(i, i % 100 === 0 ? auditRate(5) : {})]);
  const profile = ['audit', { kind: 'Profile', selector: 'env=prod', config: auditRate(7) }];
  const pullRequests = {
    [`${FILES} files, of which one in 100 is edited`]: folderOf(edited),
    [`those, and a profile that changes all ${CLUSTERS} clusters`]: folderOf([...edited, profile]),
  };
  for (const [of, folder] of Object.entries(pullRequests)) {
    const rounds = [];
    for (const _ of range(0, ROUNDS)) {
      const [plan, diff] = [await now.run(['plan', folder]), await released.run(['diff', folder], 1)];
      const [planned, differing] = [plan, diff].map(({ out }) => out.match(/ would be /g).length);
      if (planned !== differing) throw new Error(`The plan has ${planned} changes, and the diff ${differing}`);
      rounds.push({
        cpuSeconds: plan.cpuSeconds,
        releasedCpuSeconds: diff.cpuSeconds,
        share: plan.cpuSeconds / diff.cpuSeconds,
      });
    }
    yield {
      of,
      ...Object.fromEntries(Object.keys(rounds[0]).map((key) => [key, median(rounds.map((each) => each[key]))])),
    };
  }
  yield { hubPeakMegabytes: memoryMb(now.hub.pid, 'VmHWM') };
  await Promise.all([now.hub.stop(), released.hub.stop()]);
  await server.stop();
}

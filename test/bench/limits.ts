import { MIB, OVERSIZE, SMALL_HEAP, times } from '../faults/support/oversize.ts';
import { azureCluster, plainCluster } from '../runtime/support/fleet.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';

const REFUSAL_BOUND_MS = 2000;
const GROWTH = 8;

const ranges = (n) => times(n, (i) => `192.168.${i >> 2}.${(i % 4) * 64}/26`);
const podRanges = (n) => {
  const { spec } = plainCluster().network;
  const clusterNetwork = times(n, (i) => ({ cidr: `10.${i >> 2}.${(i % 4) * 64}.0/18`, hostPrefix: 23 }));
  return { network: { spec: { ...spec, clusterNetwork } } };
};
const keyed = (n) => Object.fromEntries(times(n, (i) => [`k${i}`, 'v']));

/** A name, the largest size to try, and a valid document of a size. */
const BELOW_THE_LIMITS = [
  ['pod ranges', 1000, (n) => JSON.stringify(podRanges(n))],
  ['claimed machine ranges', 1000, (n) => JSON.stringify({ addressing: { domain: 'a', machineNetwork: ranges(n) } })],
  ['labels in YAML', 1000, (n) => `labels:\n${times(n, (i) => `  k${i}: v\n`).join('')}`],
  ['ConfigMap keys', 1000, (n) => JSON.stringify(azureCluster({ config: '{}', ...keyed(n - 1) }))],
  [
    'cloud config bytes',
    MIB - 1024,
    (n) => JSON.stringify(azureCluster({ config: `{"location":"${'x'.repeat(n)}"}` })),
  ],
  [
    'cloud config entries',
    40_000,
    (n) => JSON.stringify(azureCluster({ config: JSON.stringify({ tagsMap: keyed(n) }) })),
  ],
];

/** Over HTTP, on a hub with a heap of 256 MB: how long each refusal takes, and how time grows below the limits. */
export async function benchLimits() {
  const postgres = await startPostgres();
  const hub = await startHub({ DATABASE_URL: await postgres.createDatabase() }, SMALL_HEAP);

  async function time(body, expected) {
    const started = performance.now();
    const reply = await hub.request('PUT', '/v1/clusters/a?dryRun=true', body);
    if (reply.status !== expected) throw new Error(`Expected ${expected}, got ${reply.status}: ${reply.body.detail}`);
    return performance.now() - started;
  }
  const best = async (body) => Math.min(await time(body, 200), await time(body, 200), await time(body, 200));
  const rounded = (value) => Number(value.toFixed(1));

  try {
    const rows = [];
    for (const [name, body, status] of OVERSIZE) {
      const ms = Math.round(await time(body(), status));
      rows.push({ name: `refuse ${name}`, ms, met: ms < REFUSAL_BOUND_MS });
    }
    for (const [name, size, document] of BELOW_THE_LIMITS) {
      const [large, small] = [await best(document(size)), await best(document(size / GROWTH))];
      const nLogN = (GROWTH * Math.log(size)) / Math.log(size / GROWTH);
      const growth = large / small;
      rows.push({
        name: `${GROWTH} times the ${name}`,
        ms: Math.round(large),
        growth: rounded(growth),
        nLogN: rounded(nLogN),
        met: growth <= nLogN,
      });
    }
    return rows;
  } finally {
    await Promise.all([hub.stop(), postgres.stop()]);
  }
}

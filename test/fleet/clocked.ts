import { afterEach, expect } from 'vitest';
import { backUp, restore } from '../../src/runtime/backup.ts';
import { startNodeHub } from '../../src/runtime/node.ts';
import { useHub } from '../api/world.ts';
import { azure } from '../support/documents.ts';
import { requester } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { rolloutHands } from './hands.ts';

const TOKEN = 'a-token-for-hubs-with-a-clock';

export const conf = (location) => ({
  cloudConfig: { data: { config: `{"cloud": "AzurePublicCloud", "location": "${location}"}` } },
});

/** Hubs in this process, on a clock that the test moves. */
export function useClockedHub() {
  let offset = 0;
  const now = () => new Date(Date.now() + offset * 1000);
  async function startOn(DATABASE_URL) {
    const settings = { FLEETCONF_ADMIN_TOKEN: TOKEN, FLEETCONF_RATE_LIMIT: '0', FLEETCONF_LOG_LEVEL: 'error' };
    const { url, stop } = await startNodeHub({ DATABASE_URL, PORT: '0', ...settings }, now);
    return { url, token: TOKEN, stop, DATABASE_URL, request: requester(url, TOKEN) };
  }
  const world = useHub(async () => {
    world.postgres = await startPostgres();
    const hub = await startOn(await world.postgres.createDatabase());
    return { ...hub, stop: () => hub.stop().then(() => world.postgres.stop()) };
  });
  const sql = (text, ...values) => query(world.hub.DATABASE_URL, text, values);
  // The default limit on reboots depends on the whole fleet.
  afterEach(() =>
    sql('delete from clusters; delete from claims; delete from holds; delete from policies; delete from owned'),
  );
  const due = () =>
    sql('select from wakeups where due_at is null or due_at <= $1::text::timestamptz', now().toISOString());
  /** Returns once the hub has nothing left to decide. */
  const settled = () => expect.poll(async () => (await due()).length).toBe(0);

  return Object.assign(world, rolloutHands(world), {
    now,
    sql,
    startOn,
    settled,
    /** Time goes by while no hub runs. */
    outage(seconds) {
      offset += seconds;
      return settled();
    },
    async pass(seconds) {
      await sql(
        'update uptime set alive_until = $1::text::timestamptz',
        new Date(+now() + (seconds + 3) * 1000).toISOString(),
      );
      await world.outage(seconds);
    },
    /** Runs `check` on a hub that is restored from a backup of this one. The backup lacks what `lost` does. */
    async onRestoredHub(check, lost?) {
      const [original, file] = [world.hub, `${scratchFolder('backup')}/hub.gz`];
      await backUp(original, file);
      await lost?.();
      const DATABASE_URL = await world.postgres.createDatabase();
      await restore({ DATABASE_URL }, file, now());
      world.hub = await startOn(DATABASE_URL);
      try {
        await check();
      } finally {
        await world.hub.stop();
        world.hub = original;
      }
    },
    /** Healthy clusters on the location `old` of the test's profile, each with its labels. */
    async fleet(labelsByName, config = {}) {
      await world.profile({ config: { ...conf('old'), ...config } });
      for (const [suffix, labels] of Object.entries(labelsByName)) {
        await world.member(suffix, { ...azure(), cloudConfig: undefined }, labels);
        await world.report(suffix);
      }
    },
    async locations(...suffixes) {
      await settled();
      const bundles = await Promise.all(suffixes.map(world.bundle));
      return bundles.map(({ cloudConf }) => JSON.parse(cloudConf).location).join(' ');
    },
    status: async (suffix) => (await world.api('GET', world.pathOf(suffix))).status,
    async members() {
      await settled();
      const { items } = await world.api('GET', `/v1/rollouts/${(await world.rollout()).id}/clusters`);
      return Object.fromEntries(items.map((member) => [member.cluster.slice(world.id.length + 1), member]));
    },
  });
}

import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT, startHub } from '../support/hub.ts';
import { found } from '../support/locate.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { plainCluster, report, seedFleet } from './support/fleet.ts';

/** Each series' value, by its name and labels. */
function samplesOf(text) {
  return Object.fromEntries([...text.matchAll(/^(\w.*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));
}

describeWith(['postgres'], 'the metrics', () => {
  let postgres;
  let hub;
  let calm;
  let troubled;

  beforeAll(async () => {
    postgres = await startPostgres();
    hub = await startHub({ DATABASE_URL: await postgres.createDatabase() });
    await hub.api('PUT', '/v1/clusters/calm', plainCluster());
    await hub.api('PUT', '/v1/clusters/calm/status', report(1));
    calm = samplesOf(await hub.api('GET', '/metrics'));

    await seedFleet(hub);
    await hub.api('PUT', '/v1/clusters/aws/status', report(1, { Available: 'False', Degraded: 'True' }));
    for (const name of ['azure', 'vsphere']) {
      await hub.api('PUT', `/v1/clusters/${name}/status`, report(1, { Degraded: 'True' }));
    }
    await query(hub.env.DATABASE_URL, "update clusters set last_seen = now() - interval '1 hour' where name = 'calm'");
    await query(hub.env.DATABASE_URL, "alter table pools add check (name <> 'broken')");
    await hub.request('PUT', '/v1/pools/broken', { cidr: '10.0.0.0/8', domain: 'other' });
    troubled = samplesOf(await hub.api('GET', '/metrics'));
  });
  afterAll(() => Promise.all([hub?.stop(), postgres?.stop()]));

  test('count requests, clusters and rollouts, and describe the process', () => {
    expect(troubled).toMatchObject({
      'fleetconf_requests_total{operation="putCluster",status="201"}': 10,
      'fleetconf_requests_total{operation="putPool",status="500"}': 1,
      'fleetconf_request_seconds_count{operation="putCluster"}': 10,
      'fleetconf_rollouts{state="paused"}': 1,
      fleetconf_held_polls: 0,
    });
    const clusters = (label) =>
      Object.keys(troubled).reduce((sum, series) => sum + (series.includes(label) ? troubled[series] : 0), 0);
    expect(['fleetconf_clusters{', 'health="degraded"', 'platform="AWS"', 'state="silent"'].map(clusters)).toEqual([
      9, 2, 1, 1,
    ]);
    expect(troubled.process_resident_memory_bytes).toBeGreaterThan(0);
  });

  describeWith(['promtool'], 'under the alert rules', () => {
    /** Plays a scrape of two hubs for 40 minutes, with its counters rising, and has promtool compare what fires. */
    function expectFiring(samples, firing, up = 1) {
      const folder = scratchFolder('alerts');
      const objects = parseAllDocuments(readFileSync(`${ROOT}infra/alerts.yaml`, 'utf8')).map((item) => item.toJS());
      const own = Object.entries(samples).filter(([series]) => /^fleetconf_\w+\{/.test(series));
      const input_series = ['a', 'b'].flatMap((instance) =>
        [...own, ['up{}', up]].map(([series, value]) => ({
          series: series.replace('{', `{job="fleetconf-hub",instance="${instance}",`),
          values: `${value}+${series.includes('_total') ? value : 0}x40`,
        })),
      );
      const exp_samples = Object.entries(firing).map(([name, severity]) => ({
        labels: `{alertname="${name}",severity="${severity}"}`,
        value: 1,
      }));
      const expr = 'count by (alertname, severity) (ALERTS{alertstate="firing"})';
      const tests = [{ interval: '1m', input_series, promql_expr_test: [{ expr, eval_time: '40m', exp_samples }] }];
      writeFileSync(
        join(folder, 'rules.json'),
        JSON.stringify(objects.find(({ kind }) => kind === 'PrometheusRule').spec),
      );
      writeFileSync(join(folder, 'test.json'), JSON.stringify({ rule_files: ['rules.json'], tests }));
      const run = spawnSync(join(found.promtool, 'promtool'), ['test', 'rules', 'test.json'], { cwd: folder });
      expect(run.status, `${run.stdout}${run.stderr}`).toBe(0);
    }

    test('a calm fleet fires nothing', () => expectFiring(calm, {}));

    test('Available=False pages, and the other troubles are tickets', () =>
      expectFiring(troubled, {
        FleetconfClusterUnavailable: 'critical',
        FleetconfClusterDegraded: 'warning',
        FleetconfAgentSilent: 'warning',
        FleetconfRolloutPaused: 'warning',
        FleetconfHubErrors: 'warning',
      }));

    test('Degraded alone does not page', () => {
      const degraded = Object.entries(troubled).filter(([series]) => series.includes('health="degraded"'));
      expectFiring(Object.fromEntries(degraded), { FleetconfClusterDegraded: 'warning' });
    });

    test('an automatic rollback and a failing webhook are tickets', () => {
      const series = ['fleetconf_recent_rollbacks{trigger="automatic"}', 'fleetconf_webhook_failures{webhook="prod"}'];
      expect(series.map((each) => troubled[each])).toEqual([0, 0]);
      const firing = { FleetconfRolloutRolledBack: 'warning', FleetconfWebhookFailing: 'warning' };
      expectFiring(Object.fromEntries(series.map((each) => [each, 1])), firing);
    });

    test('pools that an agent has left paused are a ticket', () => {
      expect(troubled.fleetconf_clusters_left_paused).toBe(0);
      expectFiring({ 'fleetconf_clusters_left_paused{}': 1 }, { FleetconfPoolsLeftPaused: 'warning' });
    });

    test('a webhook that has stopped is one ticket', () => {
      const series = ['fleetconf_webhook_stopped{webhook="prod"}', 'fleetconf_webhook_failures{webhook="prod"}'];
      expect(series.map((each) => troubled[each])).toEqual([0, 0]);
      expectFiring(Object.fromEntries(series.map((each) => [each, 1])), { FleetconfWebhookStopped: 'warning' });
    });

    test('hubs that cannot be scraped page', () => expectFiring({}, { FleetconfHubDown: 'critical' }, 0));
  });
});

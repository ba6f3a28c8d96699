import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { useClockedHub } from '../fleet/clocked.ts';
import { HEALTHY } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';

const MIGRATION = readFileSync(new URL('../../migrations/0030_stored_forms.sql', import.meta.url), 'utf8');
const GRANTS = ['write:proxies.config.openshift.io/cluster', 'write:configmaps/openshift-config/roots'];

describeWith(['postgres'], 'a revision that waited for the parts of a proxy before the upgrade', () => {
  const world = useClockedHub();
  const reportGrants = (features) => world.report('a', HEALTHY, { agent: { version: 'test', features } });
  const status = () => world.api('GET', `${world.pathOf('a')}/status`);

  test('is served once the agent reports the grants for their objects', async () => {
    await world.member('a', { release: '4.20' });
    await reportGrants([]);
    await world.member('a', { release: '4.20', proxy: { spec: { httpProxy: 'http://proxy.example.com' } } });
    await world.sql(`update clusters
      set candidate = jsonb_set(candidate::jsonb, '{needs}', '["proxy", "trustBundle:roots"]')::json`);
    await world.sql(MIGRATION);

    await reportGrants(GRANTS.slice(0, 1));
    await world.pass(1);
    expect(await status()).toMatchObject({ held: 'agent-outdated', servedRevision: 1 });
    await reportGrants(GRANTS);
    await world.pass(1);
    expect(await status()).toMatchObject({ held: null, servedRevision: 2 });
  });
});

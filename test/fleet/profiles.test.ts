import { expect, test } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { AUDIT_RATE_PATH, auditRate, azure, network, plain, rulesOf } from '../support/documents.ts';
import { describeWith } from '../support/suite.ts';

const azureText = (location) => `{"cloud": "AzurePublicCloud", "location": "${location}"}`;

describeWith(['postgres'], 'profiles', () => {
  const world = useHub(onPostgres());
  const { api, request, member, profile, rates, pathOf } = world;
  const effective = (suffix) => api('GET', `${pathOf(suffix)}/effective`);
  const full = (...suffixes) => suffixes.map((suffix) => `${world.id}-${suffix}`);

  test("layer by priority under the cluster's own document, and lists replace", async () => {
    const machines = (...machineNetwork) => ({ addressing: { machineNetwork } });
    await profile({ priority: 2, config: { ...auditRate(2), ...machines('10.2.0.0/24') } }, { suffix: 'a-high' });
    const low = { ...plain(), ...auditRate(1), ...machines('10.0.0.0/24', '10.1.0.0/24') };
    await profile({ priority: 1, config: low }, { suffix: 'z-low' });
    await member('bare', {});
    await member('own', auditRate(3));

    expect(await rates('bare', 'own')).toEqual([2, 3]);
    expect(await effective('own')).toMatchObject({
      document: machines('10.2.0.0/24'),
      sources: {
        [AUDIT_RATE_PATH]: 'cluster',
        'addressing.machineNetwork': `profile/${world.id}-a-high`,
        'network.spec.serviceNetwork': `profile/${world.id}-z-low`,
      },
    });
    expect((await api('GET', pathOf('bare'))).network).toBeUndefined();
  });

  test("a null in the cluster's document masks an inherited field, until the profile goes", async () => {
    await profile({ config: { ...auditRate(1), release: '4.20' } });
    // The OpenAPI document tells of these nulls in words only, so these replies bypass its check.
    const { api } = world.hub;
    await api('PUT', pathOf('a'), { labels: { test: world.id }, network: network(), operatorNetwork: null });
    expect(await rates('a')).toEqual([undefined]);
    const read = await api('GET', pathOf('a'));
    expect(await api('PUT', pathOf('a'), read)).toMatchObject({ revision: 1, changed: false });

    await api('DELETE', `/v1/profiles/${world.id}-p`);
    expect((await effective('a')).document).toEqual({ labels: read.labels, network: network() });
  });

  test('putting a profile again, as read or with pasted headers, changes nothing', async () => {
    await member('a', plain());
    const pasted = { kind: 'Network', metadata: { resourceVersion: '7' }, ...auditRate(1).operatorNetwork };
    const { body: written } = await profile({ config: auditRate(1) });
    const read = await api('GET', `/v1/profiles/${world.id}-p`);
    const asMap = { selector: { matchLabels: { test: world.id } }, config: { operatorNetwork: pasted } };
    for (const same of [written, read, asMap]) {
      expect(await profile(same)).toMatchObject({ status: 200, body: { revision: 1, changed: false } });
    }
    expect((await profile({ config: auditRate(2) }, { headers: { 'if-match': '"5"' } })).status).toBe(412);
    expect((await api('GET', pathOf('a'))).revision).toBe(2);
  });

  test('equal priorities may agree, and are refused where they differ', async () => {
    await profile({ config: auditRate(1) });
    expect((await profile({ config: auditRate(1) }, { suffix: 'agrees' })).status).toBe(201);
    const { body } = await profile({ config: auditRate(2) }, { suffix: 'differs' });
    expect(body.errors).toContainEqual(expect.objectContaining({ rule: 'profile-conflict', path: AUDIT_RATE_PATH }));
  });

  test('a label that brings two rival profiles together is refused', async () => {
    await profile({ selector: `x=${world.id}`, config: auditRate(1) }, { suffix: 'x' });
    await profile({ selector: `y=${world.id}`, config: auditRate(2) }, { suffix: 'y' });
    await member('a', plain(), { x: world.id });
    const { body } = await request('PATCH', pathOf('a'), { labels: { y: world.id } });
    expect(rulesOf(body.errors)).toEqual(['profile-conflict']);
  });

  test('a label change renders the cluster again', async () => {
    await profile({ selector: `test=${world.id},env=prod`, config: auditRate(9) });
    await member('a', plain(), { env: 'dev' });
    await api('PATCH', pathOf('a'), { labels: { env: 'prod' } });
    expect(await rates('a')).toEqual([9]);
    await api('PATCH', pathOf('a'), { labels: { env: null } });
    expect(await rates('a')).toEqual([undefined]);
  });

  test('strings take the name, labels and variables, and a value stays a value', async () => {
    const group = 'x", "aadClientId": "injected\\';
    const text =
      '{"cloud": "AzurePublicCloud", "location": "${labels.region}", "resourceGroup": "${name}/${vars.group}"}';
    await profile({ config: azure(text) });
    await member('a', { vars: { group } }, { region: 'westeurope' });
    expect(JSON.parse(await api('GET', `${pathOf('a')}/cloud.conf`))).toEqual({
      cloud: 'AzurePublicCloud',
      location: 'westeurope',
      resourceGroup: `${world.id}-a/${group}`,
    });
    const { body } = await request('PATCH', pathOf('a'), { vars: null });
    expect(body.errors).toMatchObject([{ rule: 'profile-reference', message: expect.stringContaining('vars.group') }]);
  });

  test("a profile can use each cluster's allocation", async () => {
    await api('PUT', `/v1/pools/${world.id}`, { cidr: '10.128.0.0/10', domain: world.id });
    const ranges = network('${allocations.pods}', '${allocations.services}');
    await profile({ config: { release: '4.20', addressing: { domain: world.id }, network: ranges } });
    for (const cluster of full('a', 'b')) {
      for (const [purpose, prefixLength] of [
        ['pods', 16],
        ['services', 20],
      ]) {
        await api('POST', `/v1/pools/${world.id}/allocations`, { cluster, purpose, prefixLength });
      }
    }
    await Promise.all([member('a', {}), member('b', {})]);
    expect((await effective('b')).document.network).toEqual(network('10.130.0.0/16', '10.129.16.0/20'));
    const { body } = await request('PUT', pathOf('c'), { labels: { test: world.id } });
    expect(rulesOf(body.errors)).toEqual(['profile-reference', 'profile-reference']);

    const release = () => request('DELETE', `/v1/pools/${world.id}/allocations/${world.id}-a/pods`);
    expect((await release()).status).toBe(409);
    await api('PATCH', pathOf('a'), { labels: null });
    expect((await release()).status).toBeLessThan(300);
  });

  test("a viewer sees no variable's value, since a profile may come to use it as a credential", async () => {
    await member('a', plain({ vars: { x: 'tulip' } }));
    const viewer = await world.as('viewer');
    for (const path of ['', '/effective', '/revisions/1', '/revisions/1/diff']) {
      expect(JSON.stringify(await api('GET', pathOf('a') + path))).toContain('tulip');
      expect(JSON.stringify(await api('GET', pathOf('a') + path, undefined, viewer))).not.toContain('tulip');
    }
  });

  test('a plan groups the diffs, and counts reboots and what cannot be undone', async () => {
    const { cloudConfig: _, network: __, ...installed } = azure();
    await profile({ config: { network: network(), cloudConfig: { data: { config: azureText('a') } } } });
    await Promise.all([
      member('a', installed),
      member('b', installed),
      member('own-conf', { ...azure(), network: {} }),
    ]);
    await member('own-all', azure());

    const config = { network: network('10.128.0.0/13'), cloudConfig: { data: { config: azureText('b') } } };
    const { body: plan } = await profile({ config }, { query: '?dryRun=true' });
    expect(plan).toMatchObject({
      clusters: full('a', 'b', 'own-conf'),
      rebooting: 2,
      irreversible: full('a', 'b', 'own-conf'),
      impact: { effect: 'nodes-reboot', reversible: false },
      groups: [{ clusters: full('a', 'b') }, { clusters: full('own-conf'), impact: { reboot: false } }],
    });
    expect((await api('GET', `/v1/profiles/${world.id}-p`)).revision).toBe(1);
    expect((await api('DELETE', `/v1/profiles/${world.id}-p?dryRun=true`)).clusters).toEqual(plan.clusters);
    expect((await api('GET', pathOf('a'))).revision).toBe(1);
  });

  test.each([undefined, { soakSeconds: 0 }])(
    'a change that one cluster refuses is refused whole (%j)',
    async (rollout) => {
      const suffixes = Array.from({ length: 120 }, (_, i) => String(100 + i));
      await Promise.all(suffixes.map((suffix) => member(suffix, plain({ vars: { size: 'x' } }))));
      await member('last', plain());
      const { body } = await profile({ config: { ...auditRate(1), waive: ['${vars.size}'] }, rollout });
      expect(body).toMatchObject({ status: 422, errors: [{ cluster: `${world.id}-last`, rule: 'profile-reference' }] });
      expect(await rates('100', '219')).toEqual([undefined, undefined]);
      expect((await request('GET', `/v1/profiles/${world.id}-p`)).status).toBe(404);
    },
  );

  test('a profile that would give two clusters one range is refused', async () => {
    await Promise.all([member('a', plain()), member('b', plain())]);
    const { body } = await profile({ config: { addressing: { domain: world.id } } });
    expect(new Set(rulesOf(body.errors))).toEqual(new Set(['fleet-overlap']));
    expect((await api('GET', `/v1/addresses?domain=${world.id}`)).items).toEqual([]);
  });

  test('a limited token reaches no other cluster through a profile, a plan, a rollout or an overlap', async () => {
    const team = `team=${world.id}`;
    await member('hidden', plain({ addressing: { domain: world.id } }));
    await member('mine', plain(), { team: world.id });
    const wide = await profile({ config: auditRate(1), rollout: {} }, { suffix: 'wide' });
    const limited = await world.as('editor', team);
    const config = auditRate(2);

    const replies = [
      await profile({ priority: 1, config }, limited),
      await profile({ priority: 1, config }, { ...limited, query: '?dryRun=true' }),
      await profile({ selector: team, config }, { ...limited, suffix: 'wide' }),
      await request('DELETE', `/v1/profiles/${world.id}-wide?dryRun=true`, undefined, limited),
      await request('POST', `/v1/rollouts/${wide.body.status.rollout.id}/abort`, undefined, limited),
      await request('GET', `/v1/rollouts/${wide.body.status.rollout.id}/clusters`, undefined, limited),
      await request('PATCH', pathOf('mine'), { addressing: { domain: world.id } }, limited),
      await request('GET', `/v1/addresses?domain=${world.id}`, undefined, limited),
      await profile({ selector: `${team},test`, priority: 1, config }, limited),
    ];
    expect(replies.map(({ status }) => status)).toEqual([403, 403, 403, 404, 404, 404, 422, 200, 201]);
    expect(JSON.stringify(replies.map(({ body }) => body))).not.toContain('hidden');
    expect(await rates('hidden', 'mine')).toEqual([1, 2]);
  });

  test.each([
    ['ring=0', [1, 1, 0], []],
    ['ring=O', [0, 1, 1], ['rollout-empty-wave']],
  ])('a plan whose first wave is %s counts each wave, and warns of an empty one', async (selector, counts, rules) => {
    await Promise.all(['0', '1'].map((ring) => member(ring, plain(), { ring })));
    const rollout = { waves: [{ selector }, { selector: 'ring=1' }] };
    const { body } = await profile({ config: auditRate(2), rollout }, { query: '?dryRun=true' });
    expect([body.waves.map(({ clusters }) => clusters), rulesOf(body.warnings)]).toEqual([counts, rules]);
  });
});

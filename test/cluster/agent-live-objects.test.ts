import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { at, kubeletConfig, settings } from './agent/manifests.ts';
import { useWorld } from './agent/world.ts';

describeWith(['kubernetes', 'crds'], 'the live objects in a report', () => {
  const world = useWorld({}, { objects: true });
  const hold = () => world.api('PUT', '/hold', { reason: 'INC-42' });
  async function reported() {
    await world.pass();
    const { body } = world.toHub.writes().findLast(({ url }) => url.endsWith('/status'));
    const entries = Object.entries(JSON.parse(body).observed.managedObjects);
    return Object.fromEntries(entries.flatMap(([id, { live }]) => (live ? [[id.split('/').at(-1), live]] : [])));
  }

  it('are those that were changed or added to by hand, and no reader gets them', async () => {
    const [changed, added, untouched] = [settings('changed'), kubeletConfig(100), settings('untouched')];
    await world.put({ objects: [changed, added, untouched] });
    expect(await reported()).toEqual({});
    await hold();
    await world.edit(at(changed), { data: { level: 'typed-by-hand' } });
    await world.edit(at(added), { spec: { logLevel: 4 } });
    await world.edit(at(untouched), { metadata: { finalizers: ['example.com/keep'] } });
    const live = await reported();
    await world.edit(at(untouched), { metadata: { finalizers: null } });
    expect(live).toEqual({
      changed: settings('changed', { level: 'typed-by-hand' }),
      pods: { ...added, spec: { ...added.spec, logLevel: 4 } },
    });
    expect(JSON.stringify([await world.status(), await world.hub.api('GET', '/v1/audit')])).not.toContain('typed-by');
  });

  it('never hold a Secret, and leave out what the hub would refuse', async () => {
    const secret = { ...settings('pull', { token: btoa('old') }), kind: 'Secret' };
    const [large, wide, small] = [settings('large'), settings('wide'), settings('small')];
    await world.put({ waive: ['hazard-inline-secret'], objects: [secret, large, wide, small] });
    await world.pass();
    await hold();
    await world.edit(at(secret), { data: { token: btoa('new') } });
    await world.edit(at(large), { data: { level: 'é'.repeat(200_000) } });
    await world.edit(at(wide), { data: Object.fromEntries(Array.from({ length: 1001 }, (_, i) => [`k${i}`, 'v'])) });
    await world.edit(at(small), { data: { level: 'debug' } });
    expect(Object.keys(await reported())).toEqual(['small']);
    expect((await world.status()).state).toBe('drifted');
  });
});

import { expect, it, onTestFinished } from 'vitest';
import { onPostgres, useHub } from '../api/world.ts';
import { auditRate, HEALTHY, plain } from '../support/documents.ts';
import { SECRET_PATH, startReceiver } from '../support/receiver.ts';
import { describeWith } from '../support/suite.ts';
import { useShell } from './shell.ts';

describeWith(['postgres'], 'the record from the command line', () => {
  const sh = useShell();
  const t = useHub(onPostgres({}, sh.startHub));

  it('sets, changes, lists and deletes a webhook', async () => {
    const receiver = await startReceiver();
    onTestFinished(receiver.stop);
    expect(await sh.ok(`webhook set chat ${receiver.url} --format slack`)).toMatch(/^whsec_\S+\s*$/);
    expect(await sh.ok('webhook set chat --events rollout.paused,cluster.silent')).toBe('');
    const list = await sh.ok('webhook list');
    expect(list).toMatch(/chat +http:\S+ +slack +rollout.paused,cluster.silent +0/);
    expect(list).not.toContain(SECRET_PATH);
    expect(await sh.ok('webhook delete chat')).toContain('webhook/chat deleted');
  });

  it('shows that a webhook has stopped, and starts it again', async () => {
    const receiver = await startReceiver();
    onTestFinished(() => t.api('DELETE', '/v1/webhooks/siem').finally(receiver.stop));
    receiver.answer = () => 410;
    await sh.ok(`webhook set siem ${receiver.url} --events cluster.created`);
    await t.api('PUT', t.path, plain());
    await expect
      .poll(() => sh.ok('webhook list'))
      .toContain('Stopped by HTTP 410; `fleetconf webhook set siem` starts');
    receiver.answer = () => 204;
    expect((await sh.run('webhook set siem')).err).toContain('webhook/siem started again');
    await expect.poll(receiver.heard).toEqual([`cluster.created ${t.id}`]);
  });

  it('shows when each revision was applied and had settled, and how many nodes it disrupted', async () => {
    for (const rate of [1, 2, 3]) await t.api('PUT', t.path, plain(auditRate(rate)));
    const nodes = { total: 6, updated: 6, degraded: 0, done: true, disrupted: 6 };
    await t.api('PUT', `${t.path}/status`, { appliedRevision: 2, conditions: HEALTHY, nodes });
    expect((await sh.ok(`history ${t.id}`)).trim().split('\n')).toEqual([
      expect.stringMatching(/APPLIED +SETTLED +DISRUPTED$/),
      expect.stringMatching(/^3 .* - +- +-$/),
      expect.stringMatching(/^2 .*Z +\S+Z +6$/),
      expect.stringMatching(/^1 .* skipped for revision 2 +- +-$/),
    ]);
  });

  it('shows why a cluster was deleted, and what had changed in it', async () => {
    for (const rate of [1, 2]) await t.api('PUT', t.path, plain(auditRate(rate)));
    await sh.ok(`delete cluster ${t.id} --yes --reason retired --commit abc`);
    const list = await sh.ok(`get audit --cluster ${t.id} --actor admin --since 1h -o wide`);
    expect(list).toMatch(/cluster.delete .* abc +retired/);
    const [, id] = /cluster.update +\S+ +2 +(\d+)/.exec(list);
    expect(await sh.ok(`get audit ${id}`)).toMatch(/rateLimit/);
    expect(await sh.ok(`get audit --cluster ${t.id} --until 1h -o json`)).not.toContain('cluster.delete');
  });
});

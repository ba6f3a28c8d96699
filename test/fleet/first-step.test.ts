import { afterAll, beforeAll, expect, test } from 'vitest';
import { submitClusterChange } from '../../src/hub/changes/submit.ts';
import { getEffective } from '../../src/hub/clusters/read.ts';
import { createHub } from '../../src/hub/core/hub.ts';
import { readHubSettings } from '../../src/hub/core/settings.ts';
import { tick } from '../../src/hub/delivery/step.ts';
import { applyPlan, createPlan } from '../../src/hub/plans/plans.ts';
import { writeProfile } from '../../src/hub/profiles/write.ts';
import { migrate } from '../../src/store/migrate.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { auditRate, plain } from '../support/documents.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

const caller = { id: null, name: 'admin', role: 'admin', cluster: null, scope: [], requestId: null };
const rollout = { waves: [], soakSeconds: 0, deadlineSeconds: 60, maxFailures: 0, onFailure: 'pause' };

describeWith(['postgres'], "a write whose rollout's first step fails", () => {
  let postgres;
  let hub;
  const warnings = [];
  beforeAll(async () => {
    postgres = await startPostgres();
    const store = openPostgres(await postgres.createDatabase(), 2);
    await migrate(store);
    const log = { ...console, warn: (_, message) => warnings.push(message) };
    hub = createHub({ store, settings: readHubSettings({}), log, nudgeRollouts() {} });
  });
  afterAll(async () => {
    await hub?.store.close();
    await postgres?.stop();
  });

  async function throughPlan(name, spec) {
    const documents = [{ kind: 'Profile', name, ...spec }];
    const { id } = await createPlan(hub, caller, { documents, parts: [], allow: [], expiresInSeconds: 60 });
    await applyPlan(hub, caller, id);
  }

  test.each([
    ['put', (name, spec) => writeProfile(hub, { caller, name, spec })],
    ['plan', throughPlan],
  ])('succeeds as a %s, and a later tick takes the step', async (name, write) => {
    const revision = async () => (await getEffective(hub, caller, name)).revision;
    const document = plain({ labels: { name } });
    await submitClusterChange(hub, caller, { kind: 'Cluster', name, action: 'put', document });

    // The write makes no revision of the cluster, so only the step breaks this constraint.
    await hub.store.db.send('alter table revisions add constraint broken check (false) not valid', []);
    try {
      await write(name, { selector: `name=${name}`, priority: 0, config: auditRate(9), rollout });
    } finally {
      await hub.store.db.send('alter table revisions drop constraint broken', []);
    }
    expect([warnings.splice(0), await revision()]).toEqual([['the first step of a rollout failed'], 1]);

    await tick(hub, { rounds: 5, validSeconds: 60 });
    expect(await revision()).toBe(2);
  });
});

import { describe, expect, it } from 'vitest';
import { draftCluster } from '../../../src/domain/changes/draft.ts';
import { nextStepFrom, planNextStep } from '../../../src/domain/changes/procedure.ts';
import { clusterAfter } from '../../../src/domain/changes/revision.ts';
import { Gate } from '../../../src/domain/delivery/gate.ts';
import { DisruptionLimits } from '../../../src/domain/delivery/limits.ts';
import { isNextStepDue, procedureStatus } from '../../../src/domain/delivery/procedure.ts';
import { afterReport } from '../../../src/domain/delivery/reports.ts';
import { explain } from '../../../src/domain/findings/finding.ts';
import { HEALTHY, plain, withMtu } from '../../support/documents.ts';
import { hostWith } from '../../support/nmstate.ts';
import { reporting } from '../hosts/support.ts';

const ENVIRONMENT = { protocol: 1, newUid: () => 'uid', sha256: (text) => text };
const NIGHT = { start: '01:00', end: '02:00', timeZone: 'UTC' };
const [FULL, OFF] = ['Full', 'Disabled'].map((mode) => ({ ipsecConfig: { mode } }));
const UNREPORTED = {
  appliedRevision: null,
  lastSeen: null,
  healthySince: null,
  features: null,
  hold: null,
  rollouts: [],
};
const rulesOf = ({ errors }) => errors?.map(({ rule }) => rule);

/** One cluster, with the hub's part played in memory and an agent that applies what it is served. */
function running(document, firstReport = {}) {
  const cluster = { row: undefined, revisions: [], observed: undefined, now: new Date('2030-01-01T12:00:00Z') };
  const revision = (number) => cluster.revisions.find((each) => each.revision === number);
  const served = () => revision(cluster.row.servedRevision);

  function write(written, request = {}) {
    const { row, observed } = cluster;
    const [newest, applied] = [row?.revision, row?.appliedRevision].map(revision);
    const stored = row && { row, newest, applied, served: served(), observed };
    const snapshot = { name: 'c', stored, allocations: [], memberships: [] };
    const all = { actor: 'me', cause: 'put', written: written && plain(written), ...request };
    const draft = draftCluster(snapshot, [], all, ENVIRONMENT);
    if (!draft.next) return draft;
    cluster.revisions.push(draft.next.revision);
    cluster.row = stored
      ? clusterAfter(stored, draft.next)
      : { name: 'c', revision: 1, ...UNREPORTED, ...draft.next.cluster };
    serve();
    return draft;
  }

  function serve() {
    const { row, now } = cluster;
    const rules = { policies: [], rollouts: [], silentAfterSeconds: 1e9 };
    if (row.candidate)
      Object.assign(row, new Gate(rules, new DisruptionLimits([], [], 1), now).serveOrWait(row, row.candidate));
  }

  function tick(time?) {
    cluster.now = new Date(time ?? +cluster.now + 1000);
    serve();
    const { procedure, reportedAt } = cluster.row;
    const draft = isNextStepDue(cluster.row) && write(undefined, { advances: true });
    if (draft?.errors) procedure.refusal = { message: explain(draft), reportedAt };
  }

  function report(more = {}) {
    const { spec } = served().rendered.objects.at(-1);
    const observed = { operatorNetwork: { spec }, appliedOperatorNetwork: { spec }, ...cluster.nodes };
    const said = { appliedRevision: served().revision, conditions: HEALTHY, nodes: { done: true }, observed, ...more };
    cluster.observed = said.observed;
    Object.assign(
      cluster.row,
      afterReport(cluster.row, { agent: { features: ['write:*'] }, ...said }, cluster.now, 60),
    );
    tick();
  }

  /** The MTU, a migration and the IPsec mode that it is served. */
  function has() {
    const { migration, defaultNetwork } = served().rendered.objects.at(-1).spec;
    const { mtu, ipsecConfig } = defaultNetwork.ovnKubernetesConfig;
    const { network, machine } = migration?.mtu ?? {};
    return [mtu, network && `${network.from}>${network.to}/${machine.to}`, ipsecConfig?.mode].filter(Boolean).join(' ');
  }

  const status = () => procedureStatus(cluster.row);
  function confirm() {
    cluster.row.procedure.confirmed = true;
    tick();
  }

  /** All that it is served until the procedure is done. */
  function finish() {
    const seen = [];
    while (status() && seen.length < 9) {
      seen.push(has());
      report();
      if (!status()?.needsConfirmation) continue;
      seen.push('hosts');
      confirm();
    }
    return seen;
  }

  write(document);
  report(firstReport);
  return Object.assign(cluster, { write, tick, report, has, status, confirm, finish });
}

it.each([
  ['raising', [1400, 1500], [8900, 9000], 2, ['1400 1400>8900/9000', 'hosts', '8900']],
  ['lowering', [8900, 9000], [1400, 1500], 2, ['8900 8900>1400/1500', 'hosts', '1400']],
  ['raising on hosts that stay', [1400, 9000], [8900, 9000], 2, ['1400 1400>8900/9000', '8900']],
  ['raising on hosts that were never stated', [1400], [8900, 9000], 2, ['1400 1400>8900/9000', 'hosts', '8900']],
  ['lowering without the hosts restated', [8900, 9000], [1400], 2, ['8900 8900>1400/9000', '1400']],
  ['IPsec on', [1400], [1354, 1500, FULL], 3, ['1400 1400>1354/1500 Disabled', '1354 Disabled', '1354 Full']],
  [
    'IPsec off',
    [1354, 1500, FULL],
    [1400, 1500, OFF],
    3,
    ['1354 Disabled', '1354 1354>1400/1500 Disabled', '1400 Disabled'],
  ],
  ['IPsec left out', [1354, 1500, FULL], [1400, 1500], 3, ['1354 Disabled', '1354 1354>1400/1500 Disabled', '1400']],
  [
    'IPsec off on smaller hosts',
    [8854, 9000, FULL],
    [1400, 1500, OFF],
    3,
    ['8854 Disabled', '8854 8854>1400/1500 Disabled', 'hosts', '1400 Disabled'],
  ],
  [
    'raising under IPsec',
    [1354, 1500, FULL],
    [8854, 9000, FULL],
    2,
    ['1354 1354>8854/9000 Full', 'hosts', '8854 Full'],
  ],
])('takes the steps that it planned for %s', (_, before, after, reboots, steps) => {
  const cluster = running(withMtu(...before));
  const { impact, diff, errors } = cluster.write(withMtu(...after));
  expect(errors).toBeUndefined();
  expect([impact.procedure.reboots, impact.procedure.steps.length]).toEqual([reboots, steps.length]);
  expect(diff).toContainEqual({ path: expect.stringMatching(/Config.mtu$/), before: before[0], after: after[0] });
  expect(cluster.finish()).toEqual(steps);
  expect(cluster.revisions.slice(1).map(({ impact }) => impact.reboot)).toEqual(Array(reboots).fill(true));
  expect(cluster.write(withMtu(...after)).next).toBeUndefined();
});

it.each([
  ['no leave to run it', { ...withMtu(8900, 9000), procedures: [] }, 'change-mtu'],
  ['unknown hosts', withMtu(8900), 'procedure-hosts-mtu'],
  ['hosts that are too small', withMtu(8950, 9000), 'hazard-mtu'],
  ['no room for IPsec at the end', withMtu(1380, 1500, FULL), 'hazard-ipsec-mtu'],
])('starts nothing with %s', (_, document, rule) => {
  expect(rulesOf(running(withMtu(1400)).write(document))).toEqual([rule]);
});

function raising(more = {}, firstReport = {}) {
  const cluster = running({ ...withMtu(1400, 1500), ...more }, firstReport);
  cluster.write({ ...withMtu(8900, 9000), ...more });
  return cluster;
}

describe('a step waits', () => {
  it.each([
    [{ appliedRevision: 1 }, 'its agent to apply revision 2'],
    [{ nodes: { done: false } }, 'every machine config pool to be done'],
    [{ nodes: undefined }, 'an agent that reports the machine config pools'],
    [{ conditions: [{ type: 'Degraded', status: 'True' }] }, 'the cluster to be healthy'],
    [{ conditions: [...HEALTHY, { type: 'Suspended', status: 'True' }] }, 'its agent to be resumed'],
  ])('after the report %j', (report, waitingFor) => {
    const cluster = running(withMtu(1400, 9000));
    cluster.write(withMtu(8900, 9000));
    cluster.report(report);
    expect([cluster.row.revision, cluster.status()]).toMatchObject([2, { step: 1, of: 2, waitingFor }]);
    cluster.report();
    cluster.report({ ...report, appliedRevision: report.appliedRevision ?? 3 });
    expect([cluster.has(), cluster.status().step]).toEqual(['8900', 2]);
  });

  it('for an agent that sees the pools before it begins', () => {
    const cluster = raising({}, { nodes: undefined });
    expect([cluster.has(), cluster.row.wait?.held]).toEqual(['1400', 'agent-outdated']);
    cluster.report();
    expect(cluster.has()).toBe('1400 1400>8900/9000');
  });

  it('for the window, each time, and for a hold to be lifted', () => {
    const cluster = raising({ maintenanceWindow: NIGHT });
    expect(cluster.has()).toBe('1400');
    cluster.tick('2030-01-02T01:00:00Z');
    cluster.report();
    cluster.row.hold = { by: 'me', reason: 'wait' };
    cluster.confirm();
    expect(cluster.row.revision).toBe(2);
    cluster.row.hold = null;
    cluster.tick('2030-01-02T03:00:00Z');
    expect([cluster.has(), cluster.row.wait?.held]).toEqual(['1400 1400>8900/9000', 'maintenance-window']);
    cluster.tick('2030-01-03T01:00:00Z');
    expect(cluster.has()).toBe('8900');
  });

  it('for the pools again after the hosts, and for the operator to have recorded the migration', () => {
    const cluster = raising();
    const { appliedOperatorNetwork } = cluster.observed;
    cluster.report({ nodes: { done: false } });
    cluster.confirm();
    expect(cluster.status()).toMatchObject({ step: 2, waitingFor: 'every machine config pool to be done' });
    cluster.report({ observed: { ...cluster.observed, appliedOperatorNetwork } });
    expect(cluster.status().waitingFor).toContain('change-mtu');
    cluster.report();
    expect(cluster.has()).toBe('8900');
  });
});

describe('an edit half-way', () => {
  it.each([
    ['going back', withMtu(1400, 1500)],
    ['another MTU', withMtu(8000, 9000)],
    ['other hosts', withMtu(8900, 9100)],
    ['IPsec', withMtu(8900, 9000, FULL)],
    ['dropping the procedure, which would skip the hosts', { ...withMtu(8900, 9000), procedures: [] }],
  ])('is refused for %s', (_, document) => {
    const cluster = raising();
    expect(rulesOf(cluster.write(document))).toEqual(['procedure-under-way']);
    cluster.report();
    expect(rulesOf(cluster.write(document))).toEqual(['procedure-under-way']);
  });

  it('of something else rides along, and reboots nothing', () => {
    const cluster = raising();
    cluster.report();
    expect(cluster.write(withMtu(8900, 9000)).next).toBeUndefined();
    expect(cluster.write({ ...withMtu(8900, 9000), labels: { a: 'b' } }).impact.effect).toBe('none');
    expect(cluster.finish()).toEqual(['1400 1400>8900/9000', 'hosts', '8900']);
  });

  it.each([{ maintenanceWindow: NIGHT }, { mode: 'observe' }])(
    'calls off or replaces what has not begun: %j',
    (more) => {
      const cluster = raising(more);
      expect(cluster.write({ ...withMtu(8000, 9000), ...more }).impact.procedure.steps).toHaveLength(3);
      expect(cluster.write(withMtu(1400, 1500)).impact.reboot).toBe(false);
      expect([cluster.has(), cluster.status()]).toEqual(['1400', null]);
    },
  );

  it('calls off a first step that the agent refused', () => {
    const cluster = raising();
    const conditions = [{ type: 'Degraded', status: 'True' }];
    cluster.report({ appliedRevision: 1, attemptedRevision: 2, conditions, observed: cluster.observed });
    cluster.write(withMtu(1400, 1500));
    expect([cluster.has(), cluster.status()]).toEqual(['1400', null]);
  });

  it('takes over by stating the migration, and hands it back by stating the end', () => {
    const cluster = raising();
    cluster.report();
    const [{ message }] = cluster.write(withMtu(1400, 1500)).errors;
    const byHand = withMtu(1400, 9000);
    byHand.operatorNetwork.spec.migration = JSON.parse(/migration: (\{.*\})/.exec(message)[1]);
    expect([cluster.write(byHand).impact.effect, cluster.status()]).toEqual(['none', null]);
    cluster.write(withMtu(8900, 9000));
    expect(cluster.finish()).toEqual(['1400 1400>8900/9000', 'hosts', '8900']);
  });
});

it('goes back by another migration, also to a revision from before procedures', () => {
  const before = { ...withMtu(1400, 1500), procedures: undefined };
  const cluster = running(before);
  cluster.write(withMtu(8900, 9000));
  cluster.finish();
  cluster.write(before, { rollsBack: true });
  expect(cluster.finish()).toEqual(['8900 8900>1400/1500', 'hosts', '1400']);
});

it('believes the cluster, where the hub was restored to an earlier step', () => {
  const cluster = raising();
  const spec = withMtu(8900).operatorNetwork.spec;
  cluster.report({ appliedRevision: 3, observed: { operatorNetwork: { spec }, appliedOperatorNetwork: { spec } } });
  expect(cluster.status()).toMatchObject({ needsConfirmation: false, waitingFor: expect.stringContaining('ahead') });
  cluster.write(withMtu(8900, 9000));
  expect([cluster.has(), cluster.status()]).toEqual(['8900', null]);
});

it('plans offline from the previous document, and renders the end state', () => {
  const previous = plain(withMtu(1400, 1500));
  const nextStep = nextStepFrom(previous, { own: plain(withMtu(8900, 9000)), errors: [] });
  const { errors, after } = planNextStep(nextStep, { previous });
  expect([errors, nextStep.procedure.steps]).toEqual([[], ['migrate', 'hosts', 'finish']]);
  expect(after.document.operatorNetwork).toEqual(withMtu(8900).operatorNetwork);
});

describe('with the MTU that the nodes report', () => {
  /** Has the agent report one node for each MTU. */
  function withNodes(cluster, ...mtus) {
    const hostOf = (mtu) => ({ interfaces: hostWith().interfaces.map((each) => ({ ...each, mtu })) });
    cluster.nodes = reporting(Object.fromEntries(mtus.map((mtu, i) => [`w${i}`, hostOf(mtu)])));
    cluster.report();
    return cluster;
  }

  it('keeps the step on the hosts for one node that lacks the stated MTU, and ends only once it has it', () => {
    const cluster = withNodes(running(withMtu(1400, 9000)), 9000, 1500);
    expect(cluster.write(withMtu(8900, 9000)).impact.procedure.steps).toHaveLength(3);
    cluster.report();
    cluster.confirm();
    expect(cluster.has()).toBe('1400 1400>8900/9000');
    expect(cluster.status().waitingFor).toMatch(/hazard-mtu.*has 1500 on w1/);
    expect(withNodes(cluster, 9000, 9000).has()).toBe('8900');
  });

  it('skips that step where the nodes agree', () => {
    const cluster = withNodes(running(withMtu(1400, 9000)), 9000, 9000);
    cluster.write(withMtu(8900, 9000));
    expect(cluster.finish()).toEqual(['1400 1400>8900/9000', '8900']);
  });

  it('takes no contradicted MTU from an earlier revision', () => {
    expect(rulesOf(withNodes(running(withMtu(1400, 9000)), 1500).write(withMtu(8900)))).toEqual([
      'procedure-hosts-mtu',
    ]);
  });

  it('refuses IPsec that only the stated MTU has room for, and otherwise warns', () => {
    const cluster = withNodes(running(withMtu(1400, 9000)), 1500);
    expect(rulesOf(cluster.write(withMtu(1400, 9000, FULL)))).toEqual(['hazard-mtu']);
    const { errors, warnings } = cluster.write(withMtu(1400, 9001));
    expect(errors).toBeUndefined();
    expect(warnings).toContainEqual(expect.objectContaining({ rule: 'hazard-mtu', path: 'hosts.mtu' }));
  });
});

import { expect, it } from 'vitest';
import { describeWith } from '../support/suite.ts';
import { INFRASTRUCTURE, nutanixInfrastructure, RBAC } from './agent/objects.ts';
import { enrolWith, ruleHolds } from './agent/pod.ts';
import { useWorld } from './agent/world.ts';

const [group, plural, kind] = ['machine.openshift.io', 'controlplanemachinesets', 'ControlPlaneMachineSet'];
const SET = {
  path: `/apis/${group}/v1/namespaces/openshift-machine-api/${plural}/cluster`,
  head: { apiVersion: `${group}/v1`, kind, metadata: { name: 'cluster' } },
};
// OpenShift's CRD for this kind is not among those that the tests have, and the agent only reads it.
const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
const CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${group}` },
  spec: {
    group,
    scope: 'Namespaced',
    names: { plural, kind },
    versions: [{ name: 'v1', served: true, storage: true, schema: { openAPIV3Schema } }],
  },
};

function moved(name) {
  const infrastructure = nutanixInfrastructure('a', 'b');
  infrastructure.spec.platformSpec.nutanix.failureDomains.find((each) => each.name === name).cluster.name = 'other';
  return infrastructure;
}

describeWith(['kubernetes', 'crds'], 'failure domains and the ControlPlaneMachineSet', () => {
  const world = useWorld();
  const effects = () =>
    Promise.all(['a', 'b'].map(async (name) => (await world.preview({ infrastructure: moved(name) })).impact.effect));

  async function enrolled(more = {}) {
    await world.install(INFRASTRUCTURE, nutanixInfrastructure('a', 'b'));
    const pod = await enrolWith(world, { infrastructure: nutanixInfrastructure('a', 'b'), ...more });
    await world.pass(pod);
    return pod;
  }

  async function installSet(state) {
    await world.kube.kubectl(['apply', '-f', '-'], JSON.stringify(CRD));
    await world.kube.kubectl(['wait', '--for=condition=Established', `crd/${CRD.metadata.name}`]);
    const failureDomains = { platform: 'Nutanix', nutanix: [{ name: 'a' }] };
    await world.install(SET, {
      spec: { state, template: { machines_v1beta1_machine_openshift_io: { failureDomains } } },
    });
  }

  async function assumesTheWorst() {
    expect(await world.condition('Degraded')).toMatchObject({ status: 'False' });
    expect((await world.status()).observed).toHaveProperty('infrastructure');
    expect(await effects()).toEqual(['nodes-reboot', 'nodes-reboot']);
  }

  it('assumes the worst of a cluster without the kind', async () => {
    await enrolled();
    await assumesTheWorst();
  });

  it('counts only the domains of an Active set, and assumes the worst without the permission', async () => {
    await installSet('Active');
    const pod = await enrolled();
    expect(await effects()).toEqual(['nodes-reboot', 'none']);
    await world.edit(SET, { spec: { state: 'Inactive' } });
    await world.pass(pod);
    expect(await effects()).toEqual(['none', 'none']);
    await world.remove(SET);
    await world.pass(pod);
    expect(await effects()).toEqual(['none', 'none']);

    const ROLE = { path: `${RBAC}/clusterroles/fleetconf-agent` };
    const role = await world.get(ROLE);
    const rule = role.rules.find(({ resources }) => resources.includes(plural));
    await world.edit(ROLE, { rules: role.rules.filter((each) => each !== rule) });
    await ruleHolds(world, { role, rule }, false);
    await world.pass(pod);
    await assumesTheWorst();
  });

  it('keeps the change open until the machines are replaced', async () => {
    await installSet('Active');
    const pod = await enrolled();
    await world.put({ infrastructure: moved('a') });
    const replacing = (status) =>
      world.edit(SET, { status: { conditions: [{ type: 'Progressing', status }] } }).then(() => world.pass(pod));
    await replacing('True');
    expect([await world.condition('Progressing'), await world.status()]).toMatchObject([
      { reason: 'ControlPlaneUpdating' },
      { appliedRevision: 2, disrupted: true },
    ]);
    await replacing('False');
    expect((await world.status()).disrupted).toBe(false);
  });

  it('leaves drift in a domain that the set uses for the window, and undoes that in another at once', async () => {
    await installSet('Active');
    const hour = (offset) => `${String((new Date().getUTCHours() + offset) % 24).padStart(2, '0')}:00`;
    const pod = await enrolled({ maintenanceWindow: { start: hour(3), end: hour(4), timeZone: 'UTC' } });

    await world.edit(INFRASTRUCTURE, { spec: moved('b').spec });
    await world.pass(pod);
    expect((await world.get(INFRASTRUCTURE)).spec).toEqual(nutanixInfrastructure('a', 'b').spec);
    await world.edit(INFRASTRUCTURE, { spec: moved('a').spec });
    await world.once(pod);
    expect((await world.get(INFRASTRUCTURE)).spec).toEqual(moved('a').spec);
    expect(await world.condition('Drifted')).toMatchObject({ reason: 'AwaitingMaintenanceWindow' });
  });
});

import { APPLIED_RECORD, clusterOperator, NETWORK, network, OPERATOR_NETWORK, pool, RANGES } from './objects.ts';

const CNO = 'cluster-network-operator/operconfig';
const LONG_AGO = '2020-01-01T00:00:00Z';

/** Stand-ins for OpenShift's operators. Each does one round of its work when it is called. */
export function operatorsOf(world) {
  /** Filling in a default makes it a co-owner of every field but `migration`. It records a migration's target at once. */
  async function networkOperator() {
    const { migration, ...spec } = (await world.get(OPERATOR_NETWORK)).spec;
    const defaults = { mtu: 1400, genevePort: 6081, ipsecConfig: { mode: 'Disabled' }, policyAuditConfig: {} };
    const ovnKubernetesConfig = { ...defaults, ...spec.defaultNetwork.ovnKubernetesConfig };
    const defaultNetwork = { ...spec.defaultNetwork, ovnKubernetesConfig };
    const filled = (await world.apply(OPERATOR_NETWORK, { spec: { ...spec, defaultNetwork } }, CNO)).spec;
    if (migration?.mtu) filled.defaultNetwork.ovnKubernetesConfig.mtu = migration.mtu.network.to;
    await world.install(APPLIED_RECORD, { data: { applied: JSON.stringify(filled) } });
  }

  async function installNetwork(ovnKubernetesConfig = {}) {
    await world.install(NETWORK, network());
    const defaultNetwork = { type: 'OVNKubernetes', ovnKubernetesConfig };
    await world.install(OPERATOR_NETWORK, { spec: { ...RANGES, defaultNetwork } });
    await networkOperator();
  }

  /** A pool of three nodes, `updated` of which have the config `target`, and a healthy operator. */
  async function machineConfig(target, updated, { paused = false, failed = false } = {}) {
    const done = updated === 3;
    const spec = { paused, configuration: { name: target } };
    const { metadata } = await world.apply(pool('worker'), { spec }, 'machine-config-controller');
    const conditions = (states) =>
      Object.entries(states).map(([type, is]) => ({
        type,
        status: is ? 'True' : 'False',
        lastTransitionTime: LONG_AGO,
      }));
    const status = {
      observedGeneration: metadata.generation,
      configuration: { name: done ? target : 'rendered-earlier' },
      machineCount: 3,
      updatedMachineCount: updated,
      degradedMachineCount: Number(failed),
      conditions: conditions({ Updated: done, Updating: !done && !paused, NodeDegraded: failed, Degraded: failed }),
    };
    await world.apply(pool('worker'), { status }, 'machine-config-controller', '/status');
    const healthy = conditions({ Available: true, Progressing: false, Degraded: false });
    await world.install(clusterOperator('machine-config'), { spec: {}, status: { conditions: healthy } });
  }

  return { networkOperator, installNetwork, machineConfig };
}

import type { KubeObject } from '../../cluster/document.ts';
import { CONTROL_PLANE_SETS, KINDS, OBSERVED } from '../../cluster/refs.ts';
import { mergePatch, objectAt, objectsAt, sameJson, valueAt } from '../../json/value.ts';
import { checkFacts, installFacts, platformOf, traitsOfPlatform } from '../../platforms/traits.ts';
import { type AgentKind, fieldsBelow, type Read, sectionsOf } from '../agent-kind.ts';
import {
  controlPlaneDomainsIn,
  disruptedDomains,
  domainsIn,
  FAILURE_DOMAINS,
  platformKeyIn,
  writableSpec,
} from './writable.ts';

export const CLOUD_OPERATORS = ['config-operator', 'cloud-controller-manager', 'machine-config'];

const REFERENCE = ['spec', 'cloudConfig'];

export const infrastructureAgent: AgentKind<'infrastructure'> = {
  parts: ['infrastructure'],
  writes: [
    {
      kind: KINDS.infrastructure,
      operators: CLOUD_OPERATORS,
      // Naming another cloud config reboots the nodes, so only a rollback does that unasked.
      retained: (live, { restore }) => [
        ...(restore?.parts.includes('infrastructure') ? [] : [REFERENCE]),
        ...installTimeFields(live),
      ],
      required: () => [REFERENCE],
      changesNodes,
      // The writable fields are not valid by themselves on every platform.
      toCreate: (wanted, { platformSpec }) => mergePatch(wanted, { spec: { platformSpec } }) as KubeObject,
    },
  ],
  inputs: [OBSERVED.infrastructure],
  outputs: [],
  consulted: (read) => (platformKeyIn(read(OBSERVED.infrastructure)) ? [CONTROL_PLANE_SETS] : []),
  observe: (read) => ({
    infrastructure: sectionsOf(read(OBSERVED.infrastructure), 'spec', 'status'),
    controlPlaneDomains: controlPlaneDomainsIn(read),
  }),
  lastCheck: ({ facts }, live) => ({ InstallFactsMismatch: checkFacts(facts, installFacts(live.infrastructure)) }),
};

/** Failure domains reach the nodes only by the control plane's machines, or by a gate. Any other field may feed cloud.conf. */
function changesNodes(live: KubeObject, next: KubeObject, read: Read): boolean {
  const key = platformKeyIn(live);
  const gate = traitsOfPlatform(platformOf(sectionsOf(live, 'spec', 'status'))).nodesGetCcmConfig;
  const enabled = objectsAt(read(OBSERVED.featureGate), 'status', 'featureGates').flatMap((each) =>
    objectsAt(each, 'enabled'),
  );
  if (!key || enabled.some(({ name }) => name === gate)) return true;
  const [was, is] = [live, next].map(({ spec }) =>
    mergePatch(spec, { platformSpec: { [key]: { [FAILURE_DOMAINS]: null } } }),
  );
  return (
    !sameJson(was, is) || disruptedDomains(domainsIn(live), domainsIn(next), controlPlaneDomainsIn(read)).length > 0
  );
}

/** The agent owns these only where it had to create Infrastructure. */
function installTimeFields(live: KubeObject): string[][] {
  const writable = { spec: writableSpec({ infrastructure: { spec: objectAt(live, 'spec') } }) };
  return fieldsBelow(live, ['spec', 'platformSpec'])
    .flatMap((keys) => (valueAt(writable, keys) ? fieldsBelow(live, keys) : [keys]))
    .filter((keys) => valueAt(writable, keys) === undefined);
}

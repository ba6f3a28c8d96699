import type { KubeObject } from '../cluster/document.ts';
import { groupKindOf } from '../cluster/object-list.ts';
import { KINDS, type Kind, OBSERVED, type Ref } from '../cluster/refs.ts';
import { type AgentKind, fieldsBelow, type WriteRule } from './agent-kind.ts';
import type { BundleContent } from './bundle.ts';
import { cloudConfigAgent } from './cloud-config/agent.ts';
import { handlingFor } from './handling.ts';
import { infrastructureAgent } from './infrastructure/agent.ts';
import { networkAgent } from './network/agent.ts';
import { proxyAgent } from './proxy/agent.ts';

/**
 * The kinds that the agent has rules of its own for. The compiler checks that registry.ts has the same names and parts.
 */
export const agentKindsByName = {
  network: networkAgent,
  infrastructure: infrastructureAgent,
  cloudConfig: cloudConfigAgent,
  proxy: proxyAgent,
};

export const AGENT_KINDS: readonly AgentKind[] = Object.values(agentKindsByName);

const WRITE_RULES = AGENT_KINDS.flatMap(({ writes }) => writes);

export const INPUTS = AGENT_KINDS.flatMap(({ inputs }) => inputs);
const OUTPUTS = AGENT_KINDS.flatMap(({ outputs }) => outputs);
export const MACHINE_CONFIG = 'machine-config';
/** No bundle may hold these. */
export const OPERATORS_OUTPUTS: Ref[] = [
  ...OUTPUTS,
  { kind: KINDS.configMap, name: 'cloud-conf', namespace: 'openshift-cloud-controller-manager' },
];
export const operatorRef = (name: string): Ref => ({ kind: KINDS.clusterOperator, name });
export const OPERATORS = [...new Set(WRITE_RULES.flatMap(({ operators }) => operators))].map(operatorRef);

/** What every agent reads, whatever its document holds. */
export const ALWAYS_READ = [
  ...new Set([...INPUTS, ...OUTPUTS]),
  OBSERVED.clusterVersion,
  OBSERVED.featureGate,
  ...OPERATORS,
];

const KINDS_BY_NAME = new Map(Object.values<Kind>(KINDS).map((kind) => [groupKindOf(kind), kind]));

export function refOf(object: KubeObject): Ref {
  const { apiVersion, metadata } = object;
  const known = KINDS_BY_NAME.get(groupKindOf(object));
  const kind = known?.apiVersion === apiVersion ? known : { kind: object.kind, write: [], ...known, apiVersion };
  return { kind, name: metadata.name, namespace: metadata.namespace };
}

/**
 * The agent's own rule for the object, or one made from the bundle's handling. An object with neither is only ever
 * patched.
 */
export function writeRuleOf(object: KubeObject, bundle: Pick<BundleContent, 'objects' | 'handling'>): WriteRule {
  const [ref, handling] = [refOf(object), handlingFor(bundle.handling, object)];
  const rules = handling ? [] : WRITE_RULES.filter(({ kind }) => kind === ref.kind);
  const own = rules.find(({ matches }) => matches?.(ref, bundle)) ?? rules.find(({ matches }) => !matches);
  if (own) return own;
  const existing = handling?.existing;
  const write = handling && !existing ? (['create', 'patch', 'delete'] as const) : (['patch'] as const);
  return {
    kind: { ...ref.kind, write },
    handling,
    operators: handling?.operators ?? [],
    required: (live) =>
      existing
        ? fieldsBelow(live, existing.below).filter((keys) => !existing.removable.includes(`${keys.at(-1)}`))
        : [],
  };
}

import type { KubeObject, ManagedPart } from '../cluster/document.ts';
import { isOfKind, KINDS, type Ref } from '../cluster/kinds.ts';
import { OBSERVED } from '../cluster/refs.ts';
import type { AgentKind, DesiredState, WriteRule } from './agent-kind.ts';
import { cloudConfigAgent } from './cloud-config/agent.ts';
import { infrastructureAgent } from './infrastructure/agent.ts';
import { machineSetsAgent } from './machine-sets/agent.ts';
import { networkAgent } from './network/agent.ts';
import { proxyAgent } from './proxy/agent.ts';

/** The agent's halves of the managed kinds. The types hold `registry.ts` to the same names and parts. */
export const agentHalves = {
  network: networkAgent,
  infrastructure: infrastructureAgent,
  cloudConfig: cloudConfigAgent,
  machineSets: machineSetsAgent,
  proxy: proxyAgent,
};

export const AGENT_KINDS: readonly AgentKind[] = Object.values(agentHalves);

export const MANAGED_PARTS: ManagedPart[] = AGENT_KINDS.flatMap(({ parts }) => parts);

const WRITE_RULES = AGENT_KINDS.flatMap(({ writes }) => writes);

/** Every manifest lets the agent read the objects that these kinds refer to. */
export const REQUIRED_KINDS: AgentKind[] = AGENT_KINDS.filter(({ optional }) => !optional);
export const OPTIONAL_KINDS: AgentKind[] = AGENT_KINDS.filter(({ optional }) => optional);

/** An agent's features name each part that it can apply, and in this way each kind that it can observe. */
export const readFeatureOf = ({ parts }: AgentKind): string => `read:${parts[0]}`;

/** Of a named part, they also list each name that the agent may write. */
export const namedFeatureOf = (part: string, name: string): string => `${part}:${name}`;
export const ANY_NAME = '*';

export const INPUTS = AGENT_KINDS.flatMap(({ inputs }) => inputs);
export const OUTPUTS = AGENT_KINDS.flatMap(({ outputs }) => outputs);
export const MACHINE_CONFIG = 'machine-config';
export const OPERATORS = [...new Set(WRITE_RULES.flatMap(({ operators }) => operators))].map(
  (name): Ref => ({ kind: KINDS.clusterOperator, name }),
);

/** What every agent reads, whatever its document holds. */
export const ALWAYS_READ = [
  ...new Set([...INPUTS, ...OUTPUTS]),
  OBSERVED.clusterVersion,
  OBSERVED.featureGate,
  ...OPERATORS,
];

/** Undefined for a kind that no bundle of this version may hold. */
export function refOf(object: KubeObject): Ref | undefined {
  const kind = WRITE_RULES.find((rule) => isOfKind(object, rule.kind))?.kind;
  return kind && { kind, name: object.metadata.name, namespace: object.metadata.namespace };
}

export function writeRuleOf(ref: Ref, bundle: Pick<DesiredState, 'objects'>): WriteRule | undefined {
  const rules = WRITE_RULES.filter(({ kind }) => kind === ref.kind);
  return rules.find(({ matches }) => matches?.(ref, bundle)) ?? rules.find(({ matches }) => !matches);
}

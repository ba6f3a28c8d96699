import type { ClusterDocument, ManagedPart } from '../cluster/document.ts';
import type { agentKindsByName } from './agent-registry.ts';
import { cloudConfigKind } from './cloud-config/kind.ts';
import { infrastructureKind } from './infrastructure/kind.ts';
import type { ManagedKind, RenderedField } from './kind.ts';
import { machineSetsKind } from './machine-sets/kind.ts';
import { networkKind } from './network/kind.ts';
import { objectsKind } from './objects/kind.ts';
import { proxyKind } from './proxy/kind.ts';

type AgentKinds = typeof agentKindsByName;

/** In the order in which their objects are written. */
const kinds = {
  network: networkKind,
  infrastructure: infrastructureKind,
  cloudConfig: cloudConfigKind,
  machineSets: machineSetsKind,
  proxy: proxyKind,
  objects: objectsKind,
} satisfies { [Name in keyof AgentKinds]: ManagedKind<AgentKinds[Name]['parts'][number]> } & Record<string, object>;

type Registered = (typeof kinds)[keyof typeof kinds];
type KeysOfAny<Union> = Union extends unknown ? keyof Union : never;
type Unowned =
  | Exclude<ManagedPart, KeysOfAny<Registered['schemas']>>
  | Exclude<RenderedField, KeysOfAny<ReturnType<Registered['check']>['rendered']>>;

/** A part of the document or a field of `rendered` that no kind owns fails to compile here, under its name. */
const complete: typeof kinds & Record<Unowned, never> = kinds;

export const MANAGED_KINDS = Object.values(complete) as readonly ManagedKind[];

/** A part that the document lacks is not managed, which differs from an empty one. */
export function partsOf(document: ClusterDocument): ManagedPart[] {
  return MANAGED_KINDS.flatMap((kind) => kind.managedParts(document));
}

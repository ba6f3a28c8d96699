// What the checks of the hosts' network find, and the words that they share.
import type { ClusterDocument, Observed } from '../cluster/document.ts';
import { clip, someOf } from '../findings/wording.ts';
import { textAt } from '../json/value.ts';
import type { HostInterface, HostNetwork, InterfaceIndex, Source, Target } from './model.ts';
import type { HostRule } from './rules.ts';

/**
 * - `certain`: it follows from the document, or from a part of the report that nothing else can change
 * - `report`: it holds unless something other than a policy changes the nodes first
 * - `assumption`: it gives only a warning
 */
export type Basis = 'certain' | 'report' | 'assumption';

export interface Fault<Place = Source> {
  rule: HostRule;
  basis: Basis;
  at: Place;
  /** What it is about, in words that stay the same when an entry moves or a node joins. */
  subject: string;
  message: string;
  /** What it is about, where that is not the entry that `at` lies in. */
  about?: Target;
  /** The sets of nodes that show it. Absent where all do that get its object. */
  networks?: HostNetwork[];
}

export const named = (name: unknown): string => clip(textAt(name) ?? '');
export const policyOf = (source: Source | undefined): string => `policy ${source?.policy}`;

/** `Node a` or `Each of the nodes a, b`, to start a sentence. */
export function nodesOf({ nodes }: Pick<HostNetwork, 'nodes'>): string {
  return nodes.length === 1 ? `Node ${nodes[0]}` : `Each of the nodes ${someOf(nodes, 3)}`;
}

/** The reported interfaces of a type, for a message about one that is missing. */
export function reportedOfType({ interfaces }: Pick<HostNetwork, 'interfaces'>, type: string): string {
  const names = new Set(interfaces.flatMap((each) => (each.isReported && each.type === type ? named(each.name) : [])));
  return someOf([...names], 12) || 'none';
}

/** Who says that an interface has its MTU, as in `bond1 has 1500 by policy a`. */
export function mtuEvidence(
  { name, mtu, mtuFrom }: HostInterface,
  index: InterfaceIndex,
  { nodes }: HostNetwork,
): { basis: Basis; words: string } {
  const origin = index.get(mtuFrom);
  const source = origin?.setBy.mtu;
  const holder = mtuFrom === name ? named(name) : `${named(mtuFrom)}, and so ${named(name)},`;
  if (source) return { basis: 'certain', words: `${holder} has ${mtu} by ${policyOf(source)}` };
  const words = `${holder} has ${mtu} on ${someOf(nodes, 3)}`;
  return origin?.mayRise
    ? { basis: 'assumption', words: `${words}, and may not rise with ${named(origin.base)}` }
    : { basis: 'report', words };
}

/** On a single node, no address can be on two nodes. */
export function isSingleNode(document: ClusterDocument, live: Observed | undefined): boolean {
  if (live?.nodeCount) return live.nodeCount === 1;
  const status = (key: string): unknown => textAt(document, 'infrastructure', 'status', key);
  return status('controlPlaneTopology') === 'SingleReplica' && status('infrastructureTopology') !== 'HighlyAvailable';
}

import { cidrsOf, parseSpans, without } from '../../../addresses/spans.ts';
import type { AddressUse } from '../../../addresses/use.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { namespacedName, objectsIn } from '../../../cluster/object-list.ts';
import { clip } from '../../../findings/wording.ts';
import { memoised } from '../../../json/shared.ts';
import { fieldsOf, type Path } from '../../../json/value.ts';
import { declarationOf } from '../known/index.ts';
import { HELD, type OwnedSpan } from './collisions.ts';
import { clusterAddresses, hostAddress, type Use } from './of-cluster.ts';

export interface Entry extends OwnedSpan {
  owner?: KubeObject;
  /** As its object has it. */
  stated?: { text: string; path: Path };
}

/** Exclusions that a whole list of subnets shares are taken from each, so only this many of such a list are read. */
const MOST_SHARING = 8;

const NOUNS: Record<AddressUse['use'], string> = {
  host: 'address',
  router: 'router',
  attachment: 'range',
  overlay: 'subnet',
  'overlay-join': 'join subnet',
  'load-balancer': 'range',
  egress: 'address',
};

export const entriesOf = memoised((owner: KubeObject): Entry[] => {
  const kind = declarationOf(owner);
  const uses = kind?.addresses?.(owner) ?? [];
  const attachment = uses.length > 0 ? kind?.attachments?.(owner)[0] : undefined;
  const segment = attachment?.localnet && `${attachment.localnet} ${attachment.vlan ?? 0}`;
  const sharing = new Map<string[], number>();
  return uses.flatMap(({ use, text, except = [], path }) => {
    sharing.set(except, (sharing.get(except) ?? 0) + 1);
    if (except.length > 0 && (sharing.get(except) ?? 0) > MOST_SHARING) return [];
    const words = (shown: string): string =>
      `the ${NOUNS[use]} ${clip(shown)} of ${owner.kind} ${namespacedName(owner)}`;
    const spans =
      use === 'host'
        ? hostAddress(text, words)
        : without(parseSpans([text]), parseSpans(except)).map((span) => ({ ...span, use, words: words(text) }));
    return spans.map((span) => ({ ...span, owner, segment, stated: { text: clip(text), path } }));
  });
});

/** What a block from a pool must keep clear of, apart from the ranges that are claimed. The document may be unchecked. */
export function addressesToAvoid(document: unknown): string[] {
  const uses: Use[] = [...HELD, 'join', 'transit', 'masquerade', 'avoided'];
  return [...clusterAddresses(fieldsOf(document)), ...objectsIn(document).flatMap(entriesOf)]
    .filter(({ use }) => uses.includes(use))
    .flatMap(cidrsOf);
}

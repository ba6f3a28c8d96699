// SR-IOV policies against each other, and against the NICs that the nodes have and that NMState configures.
import { someOf } from '../findings/wording.ts';
import { integerAt, type Path, textAt, textsAt, valueAt } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import { type Fault, mtuEvidence, named, policyOf, reportedOfType } from './fault.ts';
import type { Hosts } from './layout.ts';
import { type HostNetwork, indexOf } from './model.ts';
import { type Overlap, overlapOfSelectors, selectorOf } from './selectors.ts';

const PF_NAMES = ['spec', 'nicSelector', 'pfNames'];

export interface PfName {
  name: string;
  /** The first and last index of its share of the VFs. Absent where it takes them all, or cannot be read. */
  range?: [number, number];
  isMalformed: boolean;
  path: Path;
}

/** Each is a NIC's name, with or without a range of VFs, as in `ens1f0#0-7`. */
export function pfNamesOf(policy: KubeObject): PfName[] {
  return textsAt(policy, ...PF_NAMES).map((text, i) => {
    const [, first, last] = /^[^#]*#(\d+)-(\d+)$/.exec(text) ?? [];
    const range: PfName['range'] = first ? [Number(first), Number(last)] : undefined;
    return { name: text.split('#')[0] ?? '', range, isMalformed: text.includes('#') && !range, path: [...PF_NAMES, i] };
  });
}

export const isExternallyManaged = (policy: KubeObject): boolean =>
  valueAt(policy, ['spec', 'externallyManaged']) === true;
const excludesTopology = (policy: KubeObject): boolean => valueAt(policy, ['spec', 'excludeTopology']) === true;

type Clash = Pick<Fault<Path>, 'at' | 'subject' | 'message'>;

function clashes(policy: KubeObject, own: PfName[], other: KubeObject, theirs: Map<string, PfName>): Clash[] {
  const rival = `policy ${other.metadata.name}`;
  const found = own.flatMap(({ name, range, isMalformed, path }): Clash[] => {
    const twin = theirs.get(name);
    if (!twin || isMalformed || twin.isMalformed) return [];
    const clash = (message: string): Clash[] => [{ at: path, subject: `${name} ${rival}`, message }];
    const overlap =
      range && twin.range ? range[0] <= twin.range[1] && twin.range[0] <= range[1] : !range && !twin.range;
    if (overlap)
      return clash(
        `This takes VFs of ${named(name)} that ${rival} takes too. Give each a range of its own, as in ${named(name)}#0-3.`,
      );
    if (isExternallyManaged(policy) === isExternallyManaged(other)) return [];
    return clash(`This and ${rival} share ${named(name)}, and only one is externallyManaged. Set both alike.`);
  });
  const resource = textAt(policy, 'spec', 'resourceName');
  if (resource !== textAt(other, 'spec', 'resourceName') || excludesTopology(policy) === excludesTopology(other))
    return found;
  const message = `This and ${rival} fill the resource ${named(resource)}, and only one has excludeTopology. Set both alike.`;
  return [...found, { at: ['spec', 'excludeTopology'], subject: rival, message }];
}

/** The webhook refuses these where a node has both policies. Only labels that imply each other prove that. */
export function checkSriovPairs(policies: readonly KubeObject[], { known }: Hosts): Map<KubeObject, Fault<Path>[]> {
  const all = policies.map((policy) => {
    const own = pfNamesOf(policy);
    return { policy, own, byName: new Map(own.map((each) => [each.name, each])) };
  });
  return new Map(
    all.map(({ policy, own }, i) => {
      const faults = all.slice(0, i).flatMap(({ policy: other, byName }) => {
        const overlap = known.overlap(policy, other);
        if (overlap === 'none' || other.metadata.namespace !== policy.metadata.namespace) return [];
        const isProven = overlapOfSelectors(selectorOf(policy), selectorOf(other)) === 'certain';
        const rule = isProven ? 'sriov-policy' : 'hazard-host-conflict';
        const basis = overlap === 'certain' ? 'certain' : 'assumption';
        return clashes(policy, own, other, byName).map((clash): Fault<Path> => ({ rule, basis, ...clash }));
      });
      return [policy, faults.slice(0, 5)];
    }),
  );
}

/** The webhook compares a write with the policies that the cluster still has, so two cannot trade VFs in one revision. */
export function refusedBeside(
  policy: KubeObject,
  _: unknown,
  others: readonly KubeObject[],
): { path: Path; message: string } | undefined {
  const own = pfNamesOf(policy);
  for (const other of others) {
    if (overlapOfSelectors(selectorOf(policy), selectorOf(other)) !== 'certain') continue;
    const [clash] = clashes(policy, own, other, new Map(pfNamesOf(other).map((each) => [each.name, each])));
    const message = `Policy ${other.metadata.name} still has these VFs or this resource when this one is written, so the webhook refuses it. Change or remove that policy in an earlier revision.`;
    if (clash && other.metadata.namespace === policy.metadata.namespace) return { path: clash.at, message };
  }
  return undefined;
}

/** Whether a policy reaches this set of nodes. `selected` has the names of the reported nodes that it selects. */
export function sriovOverlap(policy: KubeObject, network: HostNetwork, selected: ReadonlySet<string>): Overlap {
  if (network.selector) return overlapOfSelectors(network.selector, selectorOf(policy));
  return network.nodes.some((name) => selected.has(name)) ? 'certain' : 'none';
}

/** A policy applies to whichever of its NICs a node has, so only one that finds none at all is at fault. */
export function sriovChecker({ known, networks }: Hosts): (policy: KubeObject) => Fault<Path>[] {
  const indexed = networks.flatMap((network) =>
    network.isHypothetical ? [] : { network, index: indexOf(network.interfaces) },
  );
  return (policy) => {
    const selected = new Set([...known.selectedBy(policy)].map(({ name }) => name));
    const places = indexed.flatMap(({ network, index }) => {
      const overlap = sriovOverlap(policy, network, selected);
      return overlap === 'none' ? [] : { network, index, overlap };
    });
    const [pfs, faults] = [pfNamesOf(policy), [] as Fault<Path>[]];
    const [numVfs = 0, mtu = 0] = ['numVfs', 'mtu'].map((key) => integerAt(policy, 'spec', key));
    let isFound = false;
    for (const { network, index, overlap } of places) {
      for (const { name, path } of pfs) {
        const nic = index.get(name);
        if (!nic) continue;
        isFound = true;
        const add = (rule: Fault['rule'], basis: Fault['basis'], message: string): number =>
          faults.push({
            rule,
            basis: overlap === 'certain' ? basis : 'assumption',
            at: path,
            subject: name,
            networks: [network],
            message,
          });
        const { basis, words } = mtuEvidence(nic, index, network);
        // The operator raises the MTU of a NIC that it manages, but a policy that states one sets it back.
        if (nic.mtu && nic.mtu < mtu && (isExternallyManaged(policy) || basis === 'certain'))
          add(
            'hazard-host-mtu',
            basis,
            `Its VFs get an MTU of ${mtu}, but ${words}. Raise that to ${mtu}, or lower this to ${nic.mtu}.`,
          );
        const maker = nic.setBy.totalVfs;
        if (!isExternallyManaged(policy)) {
          if (maker)
            add(
              'hazard-host-conflict',
              'certain',
              `The NMState ${policyOf(maker)} sets the VFs of ${named(name)} too, and the SR-IOV operator may reset them. Set externallyManaged to true, or remove total-vfs there.`,
            );
          continue;
        }
        if (nic.totalVfs !== undefined && nic.totalVfs < numVfs)
          add(
            'hazard-host-missing',
            maker ? 'certain' : 'report',
            `This needs ${numVfs} VFs that something else makes, and ${named(name)} has ${nic.totalVfs} ${maker ? `by ${policyOf(maker)}` : `on ${someOf(network.nodes, 3)}`}. Raise total-vfs in an NMState policy, or lower numVfs.`,
          );
        else if (nic.reportedVfs !== undefined && nic.reportedVfs < numVfs)
          add(
            'hazard-host-order',
            'report',
            `${named(name)} has ${nic.reportedVfs} VFs on ${someOf(network.nodes, 3)}, and the webhook refuses this until it has ${numVfs}. Apply the NMState ${policyOf(maker)} in an earlier revision.`,
          );
      }
    }
    const seen = places.filter(({ network }) => network.nodes.length > 0).map(({ network }) => network);
    if (isFound || pfs.length === 0 || known.isPartial || seen.length === 0 || !seen.every((each) => each.isReported))
      return faults;
    const nics = reportedOfType({ interfaces: seen.flatMap((each) => each.interfaces) }, 'ethernet');
    const message = `None of its nodes (${someOf([...selected], 3)}) has ${someOf(pfs.map(({ name }) => named(name)))}. Their NICs are ${nics}. Correct the name.`;
    return [{ rule: 'hazard-host-missing', basis: 'report', at: PF_NAMES, subject: 'pfNames', message }];
  };
}

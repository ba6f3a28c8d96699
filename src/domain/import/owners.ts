// Decides which cluster an object is for where only its folder says so, and skips the objects that no cluster gets.

import { dnsLabel } from '../cluster/formats.ts';
import { textAt } from '../json/value.ts';
import { TextError, type YamlBudget } from '../text/error.ts';
import { ancestorsOf, groupBy, type ImportEntry, isWithin, joinPath, skip, tryReading, withFailure } from './entry.ts';
import { TEMPLATE } from './files.ts';
import { type ClusterFolders, clusterFolderByPath, clusterFoldersOf, lastStep, OVERLAY } from './folders.ts';
import { fragmentOf } from './manifests.ts';
import { isApplication, RELEVANCE, relevanceOf } from './recognise.ts';

const IN_OWN_OVERLAYS = /^(?:.*\/)?(?:clusters|sites)\/.+\/overlays(?=\/)/;
/** These kinds list the manifests that their cluster is installed with. */
const SITE_KINDS = ['ClusterInstance', 'AgentClusterInstall'];

interface Owners extends ClusterFolders {
  /** The entries that say themselves which cluster they are for. */
  named: Map<ImportEntry, string>;
  /** Finds the cluster whose files surround an entry, and the nearest folder that holds both. */
  around(entry: ImportEntry): { name: string; folder: string } | undefined;
}

export function ownersOf(entries: ImportEntry[], budget: YamlBudget): Owners {
  const named = new Map<ImportEntry, string>();
  for (const entry of entries) {
    const name = entry.cluster ?? fragmentOf(entry, budget).name;
    if (typeof name === 'string') named.set(entry, name);
  }
  const known = new Set(named.values());
  const { folderOf, guesses } = clusterFoldersOf(entries, named);
  // An object that an Application sends may lie anywhere, so it says nothing about its neighbours.
  const homes = [...named].filter(([{ delivered }]) => !delivered);
  // Where each cluster is a file, a folder beside those files is not a cluster.
  const holdsSites = new Set(homes.map(([{ folder }]) => folder));
  const below = groupBy(homes, ([{ folder }]) => ancestorsOf(folder));
  const namesIn = new Map([...below].map(([folder, found]) => [folder, [...new Set(found.map(([, name]) => name))]]));
  const around: Owners['around'] = (entry) => {
    for (const folder of ancestorsOf(entry.folder)) {
      const [last, [name, another] = []] = [lastStep(folder), namesIn.get(folder)];
      if (name !== undefined) return another === undefined ? { name, folder } : undefined;
      if (known.has(last) || (folderOf.get(entry) === folder && !holdsSites.has(joinPath(folder, '..'))))
        return { name: last, folder };
    }
    return undefined;
  };
  return { named, around, folderOf, guesses };
}

/** Returns a function that says why a manifest is not for the cluster around it, as with a sample. */
function unusedCheck(
  entries: ImportEntry[],
  { named, around, folderOf }: Owners,
): (entry: ImportEntry) => string | undefined {
  const filesOf = groupBy([...named.keys()], (entry) => [
    entry.cluster && !entry.within ? undefined : named.get(entry),
  ]);
  const sent = entries.filter(({ placement, delivered, object }) => placement ?? delivered ?? isApplication(object));
  const sending = new Set(sent.flatMap(({ file = '' }) => ancestorsOf(joinPath(file, '..'))));
  const folders = new Set(entries.flatMap((entry) => folderOf.get(entry) ?? clusterFolderByPath(entry) ?? []));
  const plain = [...folders].filter((folder) => !OVERLAY.test(folder));
  const names = new Set([...named.values(), ...plain.map(lastStep)]);
  const destinations = new Set(sent.filter(({ delivered }) => delivered).map(clusterFolderByPath));
  const isName = (name: string): boolean => dnsLabel.safeParse(name).success;
  const hasOthers = [...names, ...[...folders].map(lastStep)].some(isName);
  // Where Applications send some of a cluster's overlays, the rest are not in use.
  const sentFrom = new Set(
    sent.flatMap(({ delivered, builtIn }) => (delivered && builtIn ? ancestorsOf(builtIn) : [])),
  );
  const isSpare = ({ folder }: ImportEntry): boolean => sentFrom.has(IN_OWN_OVERLAYS.exec(folder)?.[0] ?? '.');
  const isVariant = (folder: string): boolean =>
    OVERLAY.test(folder) &&
    !names.has(lastStep(folder)) &&
    !destinations.has(folder) &&
    (destinations.size > 0 ||
      plain.some((each) => !isWithin(folder, each)) ||
      (names.size > 0 && /(?:^|\/)components\//.test(folder)));

  return (entry) => {
    const { delivered, builtIn } = entry;
    if (!delivered && (isVariant(folderOf.get(entry) ?? '') || isSpare(entry)))
      return 'it is in an overlay that no cluster uses';
    const { name = '', folder = '' } = around(entry) ?? {};
    const files = filesOf.get(name) ?? [];
    const isOwnFolder = lastStep(folder) === name || folderOf.get(entry) === folder;
    if (files.length === 0)
      return name && hasOthers && !isName(name) ? `no cluster can have the name of the folder ${folder}` : undefined;
    if (delivered) {
      const isHubs = !isOwnFolder && files.some(({ object }) => relevanceOf(object) === RELEVANCE.fleet);
      return isHubs ? 'its Application sends it to the hub' : undefined;
    }
    const sites = files.filter(({ object }) => SITE_KINDS.includes(textAt(object, 'kind') ?? ''));
    if (sites.length > 0) {
      // What is built together with a site goes to ACM's hub with it, and not to the cluster.
      const isApart = isOwnFolder && !sites.some((site) => isWithin(site.folder, builtIn ?? folder));
      return isApart ? undefined : 'a site names its own extra manifests, and no policy or Application has this one';
    }
    const isNear = isOwnFolder || !sending.has(folder) || files.some((each) => each.folder === entry.folder);
    return isNear ? undefined : 'no policy or Application has it, and it is in no folder of a cluster';
  };
}

/** Marks an object that cannot be read as failed, so that it stops the import only if a cluster would get it. */
export function withReadFailure(entry: ImportEntry, budget: YamlBudget): ImportEntry {
  const error = entry.listed && tryReading(() => fragmentOf(entry, budget), budget);
  if (!(error instanceof TextError)) return entry;
  if (TEMPLATE.test(JSON.stringify(entry.object))) return skip(entry, 'it holds a template; render it first');
  return withFailure(entry, new TextError(error.reason), Math.max(relevanceOf(entry.object), RELEVANCE.cluster));
}

/** Skips the entries that nothing sends to a cluster. Throws if a cluster would have got a broken entry. */
export function withoutUnused(entries: ImportEntry[], budget: YamlBudget): ImportEntry[] {
  const own = entries.filter(({ placement }) => !placement);
  const owners = ownersOf(own, budget);
  const whyUnused = unusedCheck(entries, owners);
  const isOneCluster = !entries.some(
    (entry) => entry.placement?.selectors ?? owners.named.get(entry) ?? owners.around(entry),
  );
  const kept = entries.map((entry) => {
    const { listed, placement, object, failure, skipped } = entry;
    const isLoose = listed && !placement && !owners.named.has(entry) && (skipped ? failure : object.apiVersion);
    const unused = isLoose ? whyUnused(entry) : undefined;
    if (!failure) return unused ? skip(entry, unused) : entry;
    const isSent = placement ? placement.selectors : !unused && (owners.named.get(entry) ?? owners.around(entry));
    const matters = failure.relevance === RELEVANCE.cluster && (isSent || isOneCluster || !listed);
    if (matters || failure.relevance === RELEVANCE.fleet) throw failure.error;
    return entry;
  });
  return [...kept, ...owners.guesses];
}

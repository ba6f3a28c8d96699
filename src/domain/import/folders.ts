// Works out which folders of a repository stand for clusters.

import { someOf } from '../findings/wording.ts';
import { ancestorsOf, assumption, groupBy, type ImportEntry, kindAndName } from './entry.ts';
import { RELEVANCE, relevanceOf } from './recognise.ts';

const NOT_SHARED = '(?!(?:base|common|shared|all|overlays)(?:/|$))';
const [IN_CLUSTERS, IN_OVERLAYS] = ['(?:clusters|sites)', 'overlays'].map(
  (parent) => new RegExp(`^(?:.*/)?${parent}/${NOT_SHARED}[^/]+`),
);
const NEXT_STEP = new RegExp(`^/(?:overlays/)?${NOT_SHARED}[^/]+`);
export const OVERLAY = /(?<!(?:clusters|sites)\/(?:[^/]+\/)*)overlays\/[^/]+$/;

export const lastStep = (folder: string): string => folder.split('/').at(-1) ?? '';

/** Returns the folder that the entry's path alone marks as one cluster's, such as `clusters/edge-7`. */
export function clusterFolderByPath({ folder }: ImportEntry): string | undefined {
  return (IN_CLUSTERS?.exec(folder) ?? IN_OVERLAYS?.exec(folder))?.[0];
}

/** Rates from 0 to 2 how surely an entry's folder is a cluster's. An overlay may be only a component's variant. */
export function certaintyOf(entry: ImportEntry): number {
  const folder = clusterFolderByPath(entry);
  return folder === undefined ? 0 : OVERLAY.test(folder) ? 1 : 2;
}

const isConfig = ({ object, skipped }: ImportEntry): boolean => !skipped && relevanceOf(object) === RELEVANCE.cluster;

/** Whether two of these builds make the same object, which builds for one cluster would not do. */
function shareAnObject(parts: ImportEntry[][]): boolean {
  const labels = parts.flatMap((part) => [...new Set(part.filter(isConfig).map(({ object }) => kindAndName(object)))]);
  return new Set(labels).size < labels.length;
}

export interface ClusterFolders {
  folderOf: Map<ImportEntry, string>;
  /** Notes on the folders that could be read in two ways, and how each was read. */
  guesses: ImportEntry[];
}

/**
 * Finds each entry's cluster folder, level by level: `clusters/eu` may be a cluster with a subfolder for each topic, or
 * a region with a subfolder for each cluster. `named` has the entries that name their own cluster.
 */
export function clusterFoldersOf(entries: ImportEntry[], named: Map<ImportEntry, string>): ClusterFolders {
  const known = new Set(named.values());
  const found: ClusterFolders = { folderOf: new Map(), guesses: [] };
  let level = [...groupBy(entries, (entry) => [clusterFolderByPath(entry)])];
  while (level.length > 0) {
    const folders = level.map(([folder, within]) => {
      const steps = groupBy(within, (entry) => [NEXT_STEP.exec(entry.folder.slice(folder.length))?.[0]]);
      const parts = [...steps].map(([step, part]): [string, ImportEntry[]] => [folder + step, part]);
      const filled = parts.filter(([, part]) => part.some(isConfig));
      const isSure = known.has(lastStep(folder));
      const hasKnown = !isSure && within.some((entry) => holdsKnown(entry, folder, known));
      const isOwn = (entry: ImportEntry): boolean => named.has(entry) || (entry.builtIn ?? entry.folder) === folder;
      return { folder, within, parts, filled, hasKnown, isOpen: !isSure && !hasKnown && !within.some(isOwn) };
    });
    // Topics recur from cluster to cluster, and the names of clusters do not.
    const names = folders.flatMap(({ filled }) => filled.map(([part]) => lastStep(part)));
    const areDistinct = new Set(names).size === names.length;
    const used = folders.filter(({ within }) => within.some(isConfig));
    const areRegions =
      used.length > 1 &&
      used.every(({ isOpen, hasKnown }) => isOpen || hasKnown) &&
      used.some(({ filled }) => filled.length > 1);
    level = folders.flatMap(({ folder, within, parts, filled, hasKnown, isOpen }) => {
      const [groups, shown] = [filled.map(([, part]) => part), someOf(filled.map(([part]) => lastStep(part)))];
      const areBuilt = groups.length > 0 && groups.flat().every(({ builtIn, skipped }) => builtIn ?? skipped);
      const isGroup = hasKnown || (isOpen && areDistinct && areBuilt && (areRegions || shareAnObject(groups)));
      if (isOpen && (isGroup || filled.length > 1) && within.some(({ listed }) => listed)) {
        const how = isGroup ? `a group of the clusters ${shown}` : `one cluster, with all that is in ${shown}`;
        const text = `it is taken for ${how}. If that is wrong, add a ManagedCluster for each cluster`;
        found.guesses.push(assumption({ object: {}, file: folder, folder: '' }, text));
      }
      if (isGroup) return parts;
      for (const entry of within) found.folderOf.set(entry, folder);
      return [];
    });
  }
  return found;
}

/** Whether a folder between the entry and `folder` has a cluster's name. */
function holdsKnown(entry: ImportEntry, folder: string, known: Set<string>): boolean {
  return ancestorsOf(entry.folder).some((each) => each.length > folder.length && known.has(lastStep(each)));
}

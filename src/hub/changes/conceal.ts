// Hiding variables by their values is enough against a reader. A planner also writes what is judged, so it could move a
// value to where it is respelt, or try pieces of one to see which get hidden. What it is told therefore passes through
// here last, and what is withheld does not depend on the text that it sent.

import { REDACTED } from '../../domain/cloud-conf/secrets.ts';
import { withObjectMap } from '../../domain/cluster/object-list.ts';
import { type ClusterSnapshot, effectiveOf } from '../../domain/delivery/snapshot.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import { secretsAnywhereIn, variablesOf, withoutQuotations } from '../../domain/evaluation/secret-values.ts';
import type { Finding } from '../../domain/findings/finding.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import { type Catalog, layersFor } from '../../domain/profiles/catalog.ts';
import { maySeeSecrets } from '../access/caller.ts';
import type { ClusterRequest, PlannedCluster, Refusal } from './plan-cluster.ts';

const WITHHELD = "This may quote a stored variable. To see it, add the cluster's document or plan as an editor.";

/** The name of an object, or of a node's file, can hold a variable too. */
const withoutNames = (path: string): string => (path.startsWith('objects') ? 'objects' : path);
const shortPath = (path: string): string => withoutNames(path).split(/[.[]/, 2).join('.');

const usesByConfig = new WeakMap<JsonObject, string[]>();

/** Each field that takes a variable, with its text. */
function usesOfVars({ config }: { config: JsonObject }): string[] {
  const uses =
    usesByConfig.get(config) ??
    diffJson({}, withObjectMap(config))
      .map((field) => JSON.stringify(field))
      .filter((field) => field.includes('vars.'));
  usesByConfig.set(config, uses);
  return uses;
}

/** Whether a profile of a caller who may not see a cluster's stored variables puts one to a new use. */
export function movesVars(
  { caller, change, planned = [] }: ClusterRequest,
  { stored }: ClusterSnapshot,
  catalog: Catalog,
): boolean {
  // A document that the caller sent brings its own variables.
  if (!caller || maySeeSecrets(caller) || change) return false;
  // The cluster may still see variables that a patch removes.
  if (!stored?.newest.document.vars && !stored?.patched) return false;
  const { rollouts, labels } = stored.row;
  // A profile without waves is seen at once, so the uses from before the set are read from its stable revision.
  const before = catalog.map((profile) =>
    profile.rollout && planned.includes(profile.rollout.id) ? { ...profile, rollout: null } : profile,
  );
  const known = new Set(layersFor(before, rollouts, labels).flatMap(usesOfVars));
  return layersFor(catalog, [...rollouts, ...planned], labels)
    .flatMap(usesOfVars)
    .some((use) => !known.has(use));
}

/** Whether the cluster uses a variable that the caller neither sent nor may see. */
function hasUnknownVars({ caller, change }: ClusterRequest, { stored }: ClusterSnapshot): boolean {
  if (!caller || maySeeSecrets(caller) || !stored) return false;
  const inUse = [stored.newest, stored.applied].flatMap((each) => (each ? secretsAnywhereIn(effectiveOf(each)) : []));
  const sent = inUse.length > 0 && change?.action === 'put' ? variablesOf(change.document) : [];
  return inUse.some((value) => !sent.includes(value));
}

/**
 * Where variables move, it leaves the fields that change and the effects, and takes out every value. Where they only are
 * in use, it takes out what the messages quote.
 */
export function conceal<Outcome extends PlannedCluster | Refusal>(
  outcome: Outcome,
  request: ClusterRequest,
  snapshot: ClusterSnapshot,
  catalog: Catalog,
): Outcome {
  const moves = movesVars(request, snapshot, catalog);
  if (!moves && !hasUnknownVars(request, snapshot)) return outcome;
  const reworded = (message: string): string => (moves ? WITHHELD : withoutQuotations(message));
  const shown = (finding: Finding): Finding => ({
    ...finding,
    // Deeper steps of a path may be keys within a cloud config, which a variable can fill.
    path: moves ? shortPath(finding.path) : finding.path,
    message: reworded(finding.message),
    key: undefined,
  });
  const warnings = outcome.warnings.map(shown);
  if ('errors' in outcome) return { ...outcome, errors: outcome.errors.map(shown), warnings };
  const withheld = ({
    diff,
    impact,
  }: Pick<PlannedCluster, 'diff' | 'impact'>): Pick<PlannedCluster, 'diff' | 'impact'> => ({
    diff: moves
      ? diff.map((change) => ({
          ...change,
          path: withoutNames(change.path),
          after: change.after === undefined ? undefined : REDACTED,
        }))
      : diff,
    impact: {
      ...impact,
      ...(moves && { pools: undefined }),
      reasons: impact.reasons.map((reason) => ({
        ...reason,
        path: moves ? withoutNames(reason.path) : reason.path,
        message: reworded(reason.message),
      })),
    },
  });
  const outstanding = outcome.outstanding.map((move) => ({ ...move, ...withheld(move) }));
  return { ...outcome, ...withheld(outcome), warnings, outstanding };
}

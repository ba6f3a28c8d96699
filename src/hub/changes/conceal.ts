// Keeps a cluster's variables from a planner: a caller who may plan changes but may not see secrets.
//
// For a mere reader it is enough to hide each variable's value wherever it appears
// (domain/evaluation/secret-values.ts). But a planner also writes the profile that is checked. It could put a variable
// where the value is transformed, or guess pieces of the value and see which get hidden. So what this file withholds
// never depends on the text that the planner sent.

import type { Change, Finding } from '../../contract/index.ts';
import type { Refusal } from '../../domain/changes/revision.ts';
import { REDACTED } from '../../domain/cloud-conf/secrets.ts';
import { withObjectMap } from '../../domain/cluster/object-list.ts';
import { effectiveOf } from '../../domain/delivery/snapshot.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import { secretsAnywhereIn, variablesOf, withoutQuotations } from '../../domain/evaluation/secret-values.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { type Catalog, layersFor } from '../../domain/profiles/catalog.ts';
import { maySeeSecrets } from '../access/caller.ts';
import type { ClusterWrite, PlannedCluster } from './request.ts';

const WITHHELD = "This may quote a stored variable. To see it, add the cluster's document or plan as an editor.";

/** The name of an object, or of a node's file, can hold a variable too. */
const withoutNames = (path: string): string => (path.startsWith('objects') ? 'objects' : path);
/** The deeper steps of a path may be keys within a cloud config, which a variable can fill. */
const shortPath = (path: string): string => withoutNames(path).split(/[.[]/, 2).join('.');

function withoutValue(change: Change): Change {
  return { ...change, path: withoutNames(change.path), after: change.after === undefined ? undefined : REDACTED };
}

const usesByConfig = new WeakMap<JsonObject, string[]>();

/** Lists each field of a profile that refers to a variable, with its path and its text. */
function usesOfVars({ config }: { config: JsonObject }): string[] {
  const uses =
    usesByConfig.get(config) ??
    diffJson({}, withObjectMap(config))
      .map((field) => JSON.stringify(field))
      .filter((field) => field.includes('vars.'));
  usesByConfig.set(config, uses);
  return uses;
}

/** Whether a planner's profile refers to one of the cluster's stored variables in a way that no stored profile does. */
function putsVarsToNewUse({ request, snapshot: { stored } }: ClusterWrite, catalog: Catalog): boolean {
  const { caller, change, plannedRolloutIds = [] } = request;
  // A document that the caller sent brings its own variables.
  if (!caller || maySeeSecrets(caller) || change) return false;
  // Until its wave, the cluster may still have variables that a rollout's patch removes.
  if (!stored?.newest.document.vars && !stored?.patched) return false;
  const { rollouts, labels } = stored.row;
  // Without its new rollout, a profile of the set gives its stable revision, which is the one from before the set.
  const before = catalog.map((profile) =>
    profile.rollout && plannedRolloutIds.includes(profile.rollout.id) ? { ...profile, rollout: null } : profile,
  );
  const known = new Set(layersFor(before, rollouts, labels).flatMap(usesOfVars));
  return layersFor(catalog, [...rollouts, ...plannedRolloutIds], labels)
    .flatMap(usesOfVars)
    .some((use) => !known.has(use));
}

/** Whether the cluster uses a variable that the caller neither sent nor may see. */
function hasUnknownVars({ request: { caller, change }, snapshot: { stored } }: ClusterWrite): boolean {
  if (!caller || maySeeSecrets(caller) || !stored) return false;
  const inUse = [stored.newest, stored.applied].flatMap((each) => (each ? secretsAnywhereIn(effectiveOf(each)) : []));
  const sent = inUse.length > 0 && change?.action === 'put' ? variablesOf(change.document) : [];
  return inUse.some((value) => !sent.includes(value));
}

/** Keeps a rule that a planner has just written from serving as a test of the cluster's secrets. */
export function concealFromRules(
  policies: readonly NamedPolicy[],
  untrustedPolicies: readonly string[] | undefined,
  write: ClusterWrite,
  catalog: Catalog,
): readonly NamedPolicy[] {
  if (!untrustedPolicies?.length) return policies;
  // A new use could put a variable in a field that redaction leaves visible, such as a number, so no rule runs then.
  const limits = putsVarsToNewUse(write, catalog) ? { require: [] } : { seesNoSecrets: true };
  return policies.map((policy) => (untrustedPolicies.includes(policy.name) ? { ...policy, ...limits } : policy));
}

/**
 * Where variables get a new use, the result keeps only the changed fields' paths and the effects, and no value or
 * message. Where the cluster merely uses variables, the messages lose what they quote.
 */
export function conceal<Result extends PlannedCluster | Refusal>(
  result: Result,
  write: ClusterWrite,
  catalog: Catalog,
): Result {
  const hidesAll = putsVarsToNewUse(write, catalog);
  if (!hidesAll && !hasUnknownVars(write)) return result;
  const concealText = <Item extends { path: string; message: string }>(item: Item, shorten: typeof shortPath): Item =>
    hidesAll
      ? { ...item, path: shorten(item.path), message: WITHHELD }
      : { ...item, message: withoutQuotations(item.message) };
  const concealFinding = (finding: Finding): Finding => ({ ...concealText(finding, shortPath), key: undefined });
  const concealChange = <Item extends Pick<PlannedCluster, 'diff' | 'impact'>>(item: Item): Item => {
    const impact = { ...item.impact, reasons: item.impact.reasons.map((each) => concealText(each, withoutNames)) };
    return hidesAll
      ? { ...item, diff: item.diff.map(withoutValue), impact: { ...impact, pools: undefined } }
      : { ...item, impact };
  };

  const warnings = result.warnings.map(concealFinding);
  if ('errors' in result) return { ...result, errors: result.errors.map(concealFinding), warnings };
  return {
    ...result,
    ...concealChange<PlannedCluster>(result),
    warnings,
    outstanding: result.outstanding.map(concealChange),
  };
}

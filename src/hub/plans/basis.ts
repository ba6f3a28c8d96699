// What a plan rests on. Applying it plans it again, and goes ahead only if every digest comes out the same.
import { hash } from 'node:crypto';
import { effectiveOf } from '../../domain/delivery/snapshot.ts';
import { omit } from '../../domain/json/value.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { anyRevisionSelects, type Catalog } from '../../domain/profiles/catalog.ts';
import type { PoolRow } from '../../store/tables/addresses.ts';
import type { PlannedCluster } from '../changes/plan-cluster.ts';

/** By resource. */
export type Basis = Record<string, string>;

/** A migration leaves this key in the basis of each open plan that the new release must not apply. */
export const predatesUpgrade = (basis: Basis): boolean => 'upgrade' in basis;

export function digestOf(...facts: unknown[]): string {
  return hash('sha256', JSON.stringify(facts)).slice(0, 16);
}

/** A cluster's revisions start again if it is deleted and created anew. */
export const versionOfCluster = (row?: { uid: string; revision: number }): string =>
  digestOf(row && [row.uid, row.revision]);

export const specOfPolicy = (policy?: NamedPolicy): object | undefined => policy && omit(policy, ['name', 'revision']);

export const specOfPool = (pool?: PoolRow): object | undefined =>
  pool && { cidr: pool.cidr, domain: pool.domain, reserved: pool.reserved };

/**
 * A cluster that the plan leaves alone must only stay so. Of the others, reports and the clock count only where they
 * change the impact.
 */
export function basisOfCluster({ snapshot, next, deletes, impact }: PlannedCluster, catalog: Catalog): string {
  if (!next && !deletes) return '';
  const found = [snapshot.stored?.row.uid, snapshot.stored?.row.revision];
  if (!next) return digestOf(found);
  const profiles = catalog.filter((profile) => anyRevisionSelects(profile, next.cluster.labels));
  return digestOf(
    found,
    profiles.map(({ name, revision }) => `${name}@${revision}`).sort(),
    effectiveOf(next.revision),
    next.revision.digest,
    impact.reasons.map(({ path, effect, reversible }) => [path, effect, reversible]),
    impact.procedure,
  );
}

/** Names the change of a cluster that a policy of the plan releases. */
export const releaseOf = (cluster: string): string => `The held change of ${cluster}`;

/** A held change that has gone out meanwhile leaves the plan doing less than it showed, which is no difference. */
export function differences(planned: Basis, found: Basis): string[] {
  const hasGoneOut = (resource: string): boolean => resource.startsWith(releaseOf('')) && !(resource in found);
  return Object.keys({ ...planned, ...found }).filter(
    (resource) => planned[resource] !== found[resource] && !hasGoneOut(resource),
  );
}

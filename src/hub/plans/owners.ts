// An *owner* is where a plan's documents come from, such as a git repository. The hub records the resources and the
// last commit of each. So a plan can prune what its owner no longer lists, and is refused if it would take another
// owner's resource or revert a newer commit.

import type { Finding, Owner, Page, PlanSettings } from '../../contract/index.ts';
import type { ResourceChange } from '../../domain/changes/change.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { listPolicies } from '../../store/delivery.ts';
import { listOwned, listOwners, saveOwner } from '../../store/plans.ts';
import { loadCatalog } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { OwnedRow, PackedDocument } from '../../store/tables/changes.ts';
import { authorise, type Caller, canReach, coversSelectors } from '../access/caller.ts';
import { coversProfile } from '../changes/profiles.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';

type Resource = Omit<OwnedRow, 'owner'>;

export interface Ownership {
  deletions: ResourceChange[];
  warnings: Finding[];
  /** The documents that the owner gains, each with the owner that it had. */
  gained: (Resource & { from?: string })[];
  lastCommit: string | null;
}

const keyOf = ({ kind, name }: Resource): string => `${kind} ${name}`;

/** The owned resources within the caller's selector. `only` narrows them to one resource. */
async function ownedInReach(db: Db, caller: Caller, catalog: Catalog, only?: string): Promise<OwnedRow[]> {
  const profiles = new Map(catalog.map((profile) => [profile.name, profile]));
  const policies = new Map((await listPolicies(db)).map(({ name, selector }) => [name, selector]));
  return (await listOwned(db, only)).filter(({ kind, name, labels }) => {
    if (kind === 'Policy') return coversSelectors(caller, [policies.get(name) ?? null]);
    return kind === 'Profile' ? coversProfile(caller, profiles.get(name)) : canReach(caller, labels);
  });
}

export async function getOwners(
  hub: Hub,
  caller: Caller,
  query: PageRequest & { name?: string; of?: string },
): Promise<Page<Owner>> {
  authorise(caller, 'listOwners');
  const { db } = hub.store;
  const { of, cursor } = query;
  const [found] = of === undefined ? [] : await ownedInReach(db, caller, await loadCatalog(db), of);
  const { name = found?.owner } = query;
  if (of !== undefined && (!found || found.owner !== name)) return { items: [], next: null };
  const fetch = (limit: number): Promise<Owner[]> => listOwners(db, { name, after: cursor, limit });
  return readPage(query.limit, fetch, ({ name }) => name);
}

/** Says so if the checkout may lack the `last` commit. The hub has no git, so the caller lists the ancestors. */
export function judgeCheckout(
  { owner, source, allow, force }: PlanSettings,
  last: string | null,
): { message: string; isRefused: boolean } | undefined {
  if (last === null || source?.commit === last || source?.ancestors?.includes(last)) return undefined;
  const lacks = source?.ancestors ? 'lacks' : 'is not known to have';
  const message = `This checkout ${lacks} commit ${last}, which ${owner} last applied, so it may revert that change`;
  return { message, isRefused: Boolean(source?.ancestors) && !force && !allow.includes('stale-checkout') };
}

function checkCheckout(settings: PlanSettings, last: string | null): Finding[] {
  const { message, isRefused } = judgeCheckout(settings, last) ?? {};
  if (!isRefused) return message ? [fleetFinding('plan-stale-checkout', 'source', `${message}.`)] : [];
  throw new HubError('conflict', `${message}. Merge that commit, fetch the whole history, or allow stale-checkout`);
}

function checkTakeovers({ allow }: PlanSettings, gained: Ownership['gained']): Finding[] {
  const [first, ...others] = gained.filter(({ from }) => from);
  if (!first) return [];
  const more = others.length > 0 ? `, and ${others.length} more of the documents have another owner too` : '';
  const message = `${keyOf(first)} belongs to ${first.from}${more}`;
  if (allow.includes('takeover')) return [fleetFinding('plan-takeover', 'owner', `${message}. This takes over.`)];
  throw new HubError('conflict', `${message}. Two owners would undo each other's changes. To move it, allow takeover`);
}

/** Works out what the plan prunes and takes over. It sees only the resources within the selector of `author`. */
export async function planOwnership(
  tx: Db,
  author: Caller,
  settings: PlanSettings,
  documents: readonly PackedDocument[],
  catalog: Catalog,
): Promise<Ownership> {
  const { owner, prune } = settings;
  if (!owner && prune) throw new HubError('bad-request', 'prune takes an owner, whose resources alone it deletes');
  if (!owner) return { deletions: [], warnings: [], gained: [], lastCommit: null };

  const owned = await ownedInReach(tx, author, catalog);
  const owners = new Map(owned.map((each) => [keyOf(each), each.owner]));
  const gained = documents
    .map(({ kind, name }) => ({ kind, name, from: owners.get(keyOf({ kind, name })) }))
    .filter(({ from }) => from !== owner);
  const named = new Set(documents.map(keyOf));
  const missing = prune ? owned.filter((each) => each.owner === owner && !named.has(keyOf(each))) : [];
  const lastCommit = (await listOwners(tx, { name: owner, limit: 1 }))[0]?.commit ?? null;
  return {
    deletions: missing.map(({ kind, name }) => ({ kind, name, action: 'delete' })),
    warnings: [...checkCheckout(settings, lastCommit), ...checkTakeovers(settings, gained)],
    gained,
    lastCommit,
  };
}

/** A commit that changes nothing is not recorded: a branch that lacks it reverts nothing, and need not be refused. */
export async function recordOwnership(
  tx: Db,
  { owner }: PlanSettings,
  { gained, warnings, lastCommit }: Ownership,
  applied: { commit: string | null; changed: boolean },
): Promise<void> {
  if (!owner) return;
  const counts = applied.changed || gained.length > 0 || warnings.length > 0 || lastCommit === null;
  await saveOwner(tx, { name: owner, commit: (counts && applied.commit) || lastCommit }, gained);
}

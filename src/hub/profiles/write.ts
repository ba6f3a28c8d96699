import { diffJson } from '../../domain/fleet/diff.ts';
import { conflictsBetween } from '../../domain/fleet/layers.ts';
import { PlanBuilder, type PlanSummary } from '../../domain/fleet/plan.ts';
import { checkProfileConfig } from '../../domain/fleet/profile.ts';
import { redactDocument } from '../../domain/fleet/redact.ts';
import { implies } from '../../domain/fleet/selector.ts';
import { sameJson } from '../../domain/json.ts';
import type { Change, DeletedProfile, ProfileSpec } from '../../domain/resources.ts';
import { insertAudit } from '../../store/audit.ts';
import { tentatively } from '../../store/bulk.ts';
import { listProfiles, lockFleet, type StoredProfile } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { auditEvent } from '../audit.ts';
import { type Caller, coversSelectors } from '../caller.ts';
import { HubError, notFound, refused } from '../error.ts';
import type { Hub } from '../hub.ts';
import { checkPrecondition, type Precondition } from '../precondition.ts';
import { startRollout } from '../rollouts/start.ts';
import { stepRollout } from '../rollouts/step.ts';
import { type Catalog, liveSpecs, openRolloutOf, selectorOf } from './catalog.ts';
import { planProfile } from './plan.ts';
import { coversProfile, profileStatus } from './read.ts';

export interface ProfileWrite extends Precondition {
  name: string;
  caller: Caller;
  /** Null deletes the profile. */
  spec: ProfileSpec | null;
  dryRun?: boolean;
  /** Starts a new rollout although the profile is unchanged, as after an abort. */
  restart?: boolean;
}

export interface ProfileResult {
  created: boolean;
  revision: number;
  outcome: DeletedProfile;
}

function diffSpecs(before: ProfileSpec | null | undefined, after: ProfileSpec | null): Change[] {
  const shown = (spec?: ProfileSpec | null): unknown => spec && { ...spec, config: redactDocument(spec.config, false) };
  return diffJson(before ?? {}, after ?? {}, [shown(before), shown(after)]);
}

/** Where one selector implies the other, the two will meet on a cluster, whether or not one exists yet. */
function checkRivals({ name, caller }: ProfileWrite, spec: ProfileSpec, others: Catalog): void {
  const selector = selectorOf(spec);
  const conflicts = others.flatMap((other) => {
    const rival = other.specs[other.revision];
    if (!rival || !coversProfile(caller, other)) return [];
    const willMeet = implies(selector, selectorOf(rival)) || implies(selectorOf(rival), selector);
    return willMeet ? conflictsBetween({ name, ...spec }, { name: other.name, ...rival }) : [];
  });
  if (conflicts.length > 0) throw refused(`Profile ${name}`, conflicts);
}

function checkAccess(request: ProfileWrite, current: StoredProfile | undefined): void {
  const { name, caller, spec } = request;
  const exists = liveSpecs(current).length > 0;
  const covered = coversProfile(caller, current);
  if (!spec && !(exists && covered)) throw notFound('profile', name);
  if (!covered || (spec && !coversSelectors(caller, [spec.selector]))) {
    throw new HubError(
      'forbidden',
      "A profile's selector must include this token's selector, before and after the write",
    );
  }
  checkPrecondition(request, exists ? current?.revision : undefined);
}

function changesNothing({ spec, restart }: ProfileWrite, current: StoredProfile): boolean {
  if (restart || !sameJson(current.specs[current.revision], spec)) return false;
  // A deletion that was aborted or rolled back can simply be asked for again.
  return spec !== null || openRolloutOf(current) !== undefined;
}

async function write(hub: Hub, tx: Db, request: ProfileWrite): Promise<ProfileResult> {
  const { name, caller, spec, dryRun = false } = request;
  if (!dryRun) await lockFleet(tx, 'alone');
  const stored = await listProfiles(tx);
  const current = stored.find((profile) => profile.name === name);
  const others = stored.filter((profile) => profile !== current);
  checkAccess(request, current);

  const diff = diffSpecs(current?.specs[current.revision], spec);
  const result = (revision: number, changed: boolean, plan: PlanSummary): ProfileResult => ({
    created: liveSpecs(current).length === 0,
    revision,
    outcome: { name, status: profileStatus(current), dryRun, changed, diff, ...plan },
  });
  if (current && changesNothing(request, current)) return result(current.revision, false, new PlanBuilder().summary());
  if (spec) checkRivals(request, spec, others);

  const revision = (current?.revision ?? 0) + 1;
  const profile = {
    name,
    stableRevision: 0,
    rollout: null,
    ...current,
    revision,
    specs: { ...current?.specs, [revision]: spec },
  };
  const planned = { caller, profile, catalog: [...others, profile] };
  if (dryRun) {
    const plan = () => planProfile(tx, { ...planned, access: 'read', onBatch: () => {} });
    return result(revision, true, await tentatively(tx, plan, () => false));
  }
  const detail = { paths: diff.slice(0, 50).map(({ path }) => path) };
  await insertAudit(tx, [auditEvent(caller, spec ? 'profile.put' : 'profile.delete', name, { revision, detail })]);
  return result(revision, true, await startRollout(hub, tx, planned));
}

export async function writeProfile(hub: Hub, request: ProfileWrite): Promise<ProfileResult> {
  const errors = request.spec ? checkProfileConfig(request.spec.config) : [];
  if (errors.length > 0) throw refused(`Profile ${request.name}`, errors);
  const result = await hub.store.transaction((tx) => write(hub, tx, request));
  if (request.dryRun || !result.outcome.changed) return result;

  // The first clusters have the change by the time the caller hears of it.
  if (await stepRollout(hub, request.name)) hub.nudgeRollouts();
  const stored = (await listProfiles(hub.store.db)).find(({ name }) => name === request.name);
  return { ...result, outcome: { ...result.outcome, status: profileStatus(stored) } };
}

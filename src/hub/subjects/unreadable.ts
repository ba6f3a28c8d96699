// Finds the audit events that the web page cannot link from. An event outlives the resource that it is about, and may
// name a plan that reached beyond the reader's selector.
import type { AuditKind } from '../../contract/index.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { unlessMissing } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { findPlan } from '../plans/read.ts';
import { visibleRevisions } from '../profiles/read.ts';
import { findRollout } from '../rollouts/read.ts';

export interface Subject {
  kind: AuditKind;
  name: string;
}

const FINDERS: Partial<Record<AuditKind, (hub: Hub, caller: Caller, name: string) => Promise<unknown>>> = {
  plan: (hub, caller, id) => findPlan(hub.store.db, caller, id),
  rollout: (hub, caller, id) => findRollout(hub.store.db, caller, id),
  profile: visibleRevisions,
};

const keyOf = ({ kind, name }: Subject): string => `${kind}/${name}`;

/** Returns a test of whether a subject is a plan, rollout or profile that is gone or hidden from the caller. */
export async function findUnreadable(
  hub: Hub,
  caller: Caller,
  subjects: readonly Subject[],
): Promise<(subject: Subject) => boolean> {
  authorise(caller, 'listAudit');
  const unreadable = new Set<string>();
  for (const [key, { kind, name }] of new Map(subjects.map((subject) => [keyOf(subject), subject]))) {
    const find = FINDERS[kind];
    if (find && !(await unlessMissing(find(hub, caller, name)))) unreadable.add(key);
  }
  return (subject) => unreadable.has(keyOf(subject));
}

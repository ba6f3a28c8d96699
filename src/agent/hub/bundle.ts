// Checks what the hub sends before the agent acts on it: its form, its signature, and that it is for this cluster.
import { createPublicKey, verify } from 'node:crypto';
import { type Bundle, type Deletion, PROTOCOL_VERSION } from '../../contract/protocol.ts';
import type { KubeObject } from '../../domain/cluster/document.ts';
import { isManifest } from '../../domain/cluster/object-list.ts';
import { describeRef } from '../../domain/cluster/refs.ts';
import { isObject, listAt, objectAt, textAt } from '../../domain/json/value.ts';
import { OPERATORS_OUTPUTS, refOf } from '../../domain/kinds/agent-registry.ts';
import { signedText } from '../../domain/signing/keys.ts';
import { type SyncProblem, shorten } from '../diagnostics.ts';
import { hasStatus } from '../http.ts';
import type { LocalSettings } from '../settings.ts';

/** A revision, or the notice of a deletion, that this agent must not act on at all. */
export interface Unusable {
  revision?: number;
  problem: SyncProblem;
}

/** What a poll can bring. */
export type Offer = Bundle | Deletion | Unusable;

export const isDeletion = (offer: Offer): offer is Deletion => 'deletedAt' in offer;

function objectFault(object: KubeObject): string | undefined {
  if (!isManifest(object)) return 'it holds an object without a kind or a name';
  const ref = refOf(object);
  if (OPERATORS_OUTPUTS.map(describeRef).includes(describeRef(ref)))
    return `${describeRef(ref)} is an operator's to write`;
  return 'status' in object ? `the status of ${describeRef(ref)} is an operator's to write` : undefined;
}

function faultOf({ protocol, mode, objects }: Bundle): string | undefined {
  if (protocol > PROTOCOL_VERSION) return `it has protocol ${protocol}, which takes a newer agent`;
  if (mode !== 'enforce' && mode !== 'observe') return `its mode is ${JSON.stringify(mode)}, which takes a newer agent`;
  return Array.isArray(objects) ? objects.map(objectFault).find(Boolean) : 'it has no list of objects';
}

function unusable(sent: Bundle | Deletion, reason: string, fault: string): Unusable {
  const revision = isDeletion(sent) ? undefined : sent.revision;
  const subject = revision === undefined ? "The notice of the cluster's deletion" : `Revision ${revision}`;
  return { revision, problem: { reason, message: shorten(`${subject} cannot be used: ${fault}.`), lasting: true } };
}

export const UNTRUSTED = 'UntrustedBundle';
export const untrusted = (sent: Bundle | Deletion, fault: string): Unusable => unusable(sent, UNTRUSTED, fault);

function trustFault(bundle: Bundle | Deletion, { cluster, verifyKeys }: LocalSettings): string | undefined {
  const fault = verifyKeys.length > 0 ? signatureFault(bundle, verifyKeys, Date.now()) : undefined;
  if (fault || bundle.cluster === cluster) return fault;
  return `it is meant for cluster ${JSON.stringify(bundle.cluster)}`;
}

/** Whether a report may name this revision number. The hub refuses any other. */
const isRevision = (value: unknown): boolean =>
  Number.isInteger(value) && Number(value) >= 0 && Number(value) < 2 ** 31;

export function isBundle(body: unknown): boolean {
  return isObject(body) && isRevision(body.revision) && typeof body.protocol === 'number';
}

/** Checks a poll's answer, or an exported bundle. Throws where that is no bundle at all. */
export function readBundle(body: unknown, settings: LocalSettings): Bundle | Unusable {
  if (!isBundle(body)) {
    throw new Error('The answer is not a bundle. Check that FLEETCONF_URL names a fleetconf hub.');
  }
  const bundle = body as Bundle;
  const distrust = trustFault(bundle, settings);
  if (distrust) return untrusted(bundle, distrust);
  const fault = faultOf(bundle);
  return fault ? unusable(bundle, 'UnsupportedBundle', fault) : bundle;
}

/**
 * The notice of the cluster's deletion, if a 401 carries one. A status alone never means that, since any proxy can send
 * one.
 */
export function readDeletion(error: unknown, settings: LocalSettings): Deletion | Unusable | undefined {
  const notice = hasStatus(error, 401) ? objectAt(error.reply.body, 'deletion') : undefined;
  if (!notice || ['cluster', 'uid', 'deletedAt'].some((key) => typeof notice[key] !== 'string')) return undefined;
  const deletion = notice as Deletion;
  const distrust = trustFault(deletion, settings);
  return distrust ? untrusted(deletion, distrust) : deletion;
}

/** A bundle dated far ahead would make every later one look like a replay. */
const MAX_CLOCK_SKEW_MS = 3_600_000;
/** A hub signs with a key or two. Each further value would cost a pass over the whole bundle. */
const MAX_SIGNATURES = 8;

/** Why the bundle is not validly signed with one of these keys. Undefined where it is. */
export function signatureFault(bundle: Bundle | Deletion, keys: readonly string[], now: number): string | undefined {
  const signedAt = textAt(bundle, 'signature', 'signedAt');
  if (!signedAt) return 'it is not signed. Set FLEETCONF_SIGNING_KEY on the hub';
  const text = Buffer.from(signedText(bundle, signedAt));
  const values = (listAt(bundle, 'signature', 'values') ?? []).slice(0, MAX_SIGNATURES);
  const vouches = (base64: string): boolean => {
    const key = createPublicKey({ key: Buffer.from(base64, 'base64'), format: 'der', type: 'spki' });
    return values.some((value) => typeof value === 'string' && verify(null, text, key, Buffer.from(value, 'base64')));
  };
  if (!keys.some(vouches)) return 'it was altered, or signed with a key that FLEETCONF_VERIFY_KEY does not match';
  if (Date.parse(signedAt) <= now + MAX_CLOCK_SKEW_MS) return undefined;
  return "it was signed over an hour ahead of this cluster's time. Check both clocks";
}

/**
 * Whether the hub served a bundle before the newest one that the agent has taken, which was signed at `newest`.
 * Revision numbers cannot tell: they start again when a cluster is registered anew, and go back when the hub is restored.
 */
export function isReplay({ signature }: Bundle | Deletion, newest: string | undefined): boolean {
  return Date.parse(signature?.signedAt ?? '') < Date.parse(newest ?? '');
}

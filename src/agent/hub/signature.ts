import { createPublicKey, verify } from 'node:crypto';
import type { Bundle, Deletion } from '../../contract/protocol.ts';
import { listAt, textAt } from '../../domain/json/value.ts';
import { signedText } from '../../domain/signing/signed-text.ts';

/** A bundle dated far ahead would make every later one look like a replay. */
const MAX_CLOCK_SKEW_MS = 3_600_000;
/** A hub signs with a key or two. Each further value would cost a pass over the whole bundle. */
const MAX_SIGNATURES = 8;

/** Why none of these keys vouches for the bundle, if none does. */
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

import type { Signature } from '../../contract/protocol.ts';
import { signedText } from '../../domain/signing/signed-text.ts';

const ED25519 = 'Ed25519';

const base64 = (bytes: ArrayBuffer): string => Buffer.from(bytes).toString('base64');

function importKey(key: string): ReturnType<typeof crypto.subtle.importKey> {
  return crypto.subtle.importKey('pkcs8', Buffer.from(key, 'base64'), ED25519, true, ['sign']);
}

/**
 * A bundle is signed as it is served, so a new key covers every stored revision at once. Each key signs.
 * The notice of a deletion is signed in the same way.
 */
export async function signBundle<Content extends object>(
  bundle: Content,
  keys: readonly string[],
  now: Date,
): Promise<Content & { signature?: Signature }> {
  if (keys.length === 0) return bundle;
  const signedAt = now.toISOString();
  const text = Buffer.from(signedText(bundle, signedAt));
  const sign = async (key: string): Promise<string> =>
    base64(await crypto.subtle.sign(ED25519, await importKey(key), text));
  return { ...bundle, signature: { signedAt, values: await Promise.all(keys.map(sign)) } };
}

export async function verifyKeyOf(signingKey: string): Promise<string> {
  const { kty, crv, x } = await crypto.subtle.exportKey('jwk', await importKey(signingKey));
  const key = await crypto.subtle.importKey('jwk', { kty, crv, x }, ED25519, true, ['verify']);
  return base64(await crypto.subtle.exportKey('spki', key));
}

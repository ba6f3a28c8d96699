import { hash, randomBytes } from 'node:crypto';

export const sha256 = (text: string): string => hash('sha256', text);

/** A token has 256 random bits, so a quick hash without salt protects it as well as a slow one. */
export const hashToken = sha256;

export function newToken(prefix: string): string {
  return prefix + randomBytes(32).toString('base64url');
}

export function newId(): string {
  return randomBytes(8).toString('hex');
}

/** Gives a role to every JWT that has all of these claims. */
export interface Binding {
  claims: Record<string, string | number | boolean>;
  role: 'viewer' | 'planner' | 'editor' | 'admin';
  selector?: string;
}

export interface IssuerSpec {
  url: string;
  audience: string;
  clientId?: string;
  clientSecret?: string;
  deviceClientId?: string;
  deviceClientPublicSecret?: string;
  scopes?: string[];
  identityClaim?: string;
  bindings: Binding[];
}

/** A stored issuer holds its secrets, so no reply or audit event may carry it as it is. */
export type StoredIssuer = IssuerSpec & { name: string; revision: number };

const STRONGEST_FIRST: readonly Binding['role'][] = ['admin', 'editor', 'planner', 'viewer'];

/** Compares as text, since CI providers send ids and flags as strings, which YAML reads as numbers and booleans. */
function hasValue(claim: unknown, wanted: Binding['claims'][string]): boolean {
  return [claim]
    .flat()
    .some((each) => /^(string|number|boolean)$/.test(typeof each) && String(each) === String(wanted));
}

/** People can often type any address into their profile, so an unverified email proves nothing. */
function restsOnUnverifiedEmail(binding: Binding, claims: Record<string, unknown>): boolean {
  return 'email' in binding.claims && !('email_verified' in binding.claims) && hasValue(claims.email_verified, false);
}

/** Returns the first of the matching bindings that have the strongest role. */
export function bindingFor(bindings: readonly Binding[], claims: Record<string, unknown>): Binding | undefined {
  const matching = bindings.filter(
    (binding) =>
      Object.entries(binding.claims).every(([name, wanted]) => hasValue(claims[name], wanted)) &&
      !restsOnUnverifiedEmail(binding, claims),
  );
  return STRONGEST_FIRST.flatMap((strongest) => matching.filter(({ role }) => role === strongest))[0];
}

/** Some providers end their URL with a slash, and people type it either way. Google's `iss` may lack its scheme. */
export function bareUrl(url: string): string {
  return url === 'accounts.google.com' ? `https://${url}` : url.replace(/\/$/, '');
}

export function issuersAt(issuers: readonly StoredIssuer[], url: string): StoredIssuer[] {
  return issuers.filter((issuer) => bareUrl(issuer.url) === bareUrl(url));
}

/** One issuer's claim holds for all that share its URL, or a person would have an identity at each of them. */
export function identityClaimOf(sharingUrl: readonly IssuerSpec[]): string | undefined {
  return sharingUrl.find(({ identityClaim }) => identityClaim)?.identityClaim;
}

export function scopeOf({ scopes = [] }: Pick<IssuerSpec, 'scopes'>, ...more: string[]): string {
  return [...new Set(['openid', 'email', 'profile', ...scopes, ...more])].join(' ');
}

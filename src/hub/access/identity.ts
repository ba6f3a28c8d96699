// Tells people apart, so that nobody approves their own change. A principal is the id of whoever is behind a request:
// it stays the same across sign-ins, and cannot be chosen. An identity adds a JWT's other ids, or a token's makers.

import type { PlanApprovals } from '../../contract/index.ts';
import { bareUrl } from '../../domain/model/issuers.ts';
import type { Approval, Identity } from '../../domain/model/policies.ts';
import { HubError } from '../core/error.ts';
import type { Claims } from './jwt.ts';

export const ADMIN_TOKEN_PRINCIPAL = 'admin-token';

/** These claims name a GitHub repository, a GitLab project and an Entra account, whose `sub` varies by job or app. */
const STABLE_CLAIMS = ['repository_id', 'project_id', 'oid'];

export function tokenPrincipal(id: string): string {
  return `token:${id}`;
}

/**
 * Builds a principal from one claim. It holds the issuer's URL and not its name, so that an issuer stored twice makes
 * no second person. That URL has no `#` or `?`, so the principals of two claims never collide.
 */
function principalBy(claim: string, claims: Claims): string | undefined {
  const value = claims[claim];
  if (!['string', 'number'].includes(typeof value) || !/^\P{Cc}{1,1000}$/u.test(String(value))) return undefined;
  return `oidc:${bareUrl(claims.iss)}${claim === 'sub' ? '#' : `?${encodeURIComponent(claim)}=`}${value}`;
}

export function jwtIdentity(claims: Claims, identityClaim: string | undefined): Identity {
  // GitLab's `project_id` is the fork's, also where the job of a fork's merge request runs in the parent project.
  const runsIn = principalBy('project_id', { ...claims, project_id: claims.job_project_id });
  const usual = [...new Set([runsIn, ...[...STABLE_CLAIMS, 'sub'].map((claim) => principalBy(claim, claims))])].filter(
    (each) => each !== undefined,
  );
  const principal = identityClaim ? principalBy(identityClaim, claims) : usual[0];
  if (principal) return { principal, aliases: usual.filter((each) => each !== principal), madeBy: [] };
  throw new HubError(
    'forbidden',
    `The JWT has no single text or number in ${identityClaim}, the identityClaim by which its issuer tells callers apart`,
  );
}

/** Returns the `madeBy` of a new token that this identity makes. */
export function lineageOf({ principal, aliases = [], madeBy }: Identity): string[] {
  return [principal, ...aliases, ...madeBy];
}

/** The JWT behind an identity: its own, or that of whoever made its token. */
interface SignIn {
  issuerUrl: string;
  claim: string;
  principal: string;
  /** Its principal and its aliases. */
  ids: string[];
  isToken: boolean;
  /** Whether `ids` is known to hold each of the stable claims that the JWT had. */
  hasAliases: boolean;
}

function signInOf(identity: Identity): SignIn | undefined {
  const ids = lineageOf(identity).filter((id) => id.startsWith('oidc:'));
  const [principal = ''] = ids;
  const [, issuerUrl, claim = 'sub'] = /^oidc:([^#?]+)(?:#|\?([^=]+)=)/.exec(principal) ?? [];
  if (!issuerUrl) return undefined;
  const [isToken, hasAliases] = [principal !== identity.principal, identity.aliases !== undefined];
  return { issuerUrl, claim, principal, ids, isToken, hasAliases };
}

/** Returns the JWTs behind two identities, if both come from one issuer. */
function signInsOf(a: Identity, b: Identity): [SignIn, SignIn] | undefined {
  const [x, y] = [signInOf(a), signInOf(b)];
  return x && y && x.issuerUrl === y.issuerUrl ? [x, y] : undefined;
}

/** Only a shared principal or `sub` counts, since `identityClaim` may tell one repository's jobs apart on purpose. */
function isSameSignIn(x: SignIn, y: SignIn): boolean {
  const isSubject = (id: string): boolean => id.startsWith(`oidc:${x.issuerUrl}#`);
  return x.ids.some((id) => y.ids.includes(id) && (id === x.principal || id === y.principal || isSubject(id)));
}

/**
 * Whether the identities are equal, one made the other's token, or both go back to one sign-in. Two tokens that the
 * same static token made count as two people, since that is how an admin lets colleagues in.
 */
function isSamePerson(a: Identity, b: Identity): boolean {
  if (a.principal === b.principal || a.madeBy.includes(b.principal) || b.madeBy.includes(a.principal)) return true;
  const signIns = signInsOf(a, b);
  return signIns !== undefined && isSameSignIn(...signIns);
}

/** Whether enough was recorded of a sign-in to compare it with one that goes by the claim `by`. */
function canCompare({ claim, ids, issuerUrl, isToken, hasAliases }: SignIn, by: string): boolean {
  if (by === claim || by === 'sub') return true;
  if (by !== 'oid') return hasAliases && STABLE_CLAIMS.includes(by);
  // Entra leaves `oid` out for an application that does not ask for the profile. A record without aliases is still
  // recognised by its `sub`, which Entra keeps for a person within an application.
  return ids.some((id) => id.startsWith(`oidc:${issuerUrl}?oid=`)) || !(hasAliases || isToken);
}

/**
 * Whether one identity goes by a claim that was never recorded for the other, so that they may be the same person. That
 * happens after an edit of `identityClaim`, and with stored identities that have no aliases.
 */
function cannotTellApart(a: Identity, b: Identity): boolean {
  const [x, y] = signInsOf(a, b) ?? [];
  return x !== undefined && y !== undefined && !(canCompare(x, y.claim) && canCompare(y, x.claim));
}

/** Picks the fields of a caller that are stored with a plan or an approval. */
export function storedIdentity({ principal, aliases, madeBy }: Identity): Identity {
  return { principal, aliases, madeBy };
}

/** The admin token makes everyone's first token, so it does not count as the author for having made the author's. */
function isAuthor(approver: Identity, author: Identity): boolean {
  return approver.principal === ADMIN_TOKEN_PRINCIPAL
    ? author.principal === approver.principal
    : isSamePerson(approver, author);
}

/** Returns undefined if the approver has approved already, and throws if the approver is not one more person. */
export function newApproval(
  approver: Identity & { name: string },
  authors: readonly Identity[],
  given: readonly Approval[],
  now: Date,
): Approval | undefined {
  if (authors.some((author) => isAuthor(approver, author))) {
    throw new HubError(
      'forbidden',
      "Someone else must approve: not the author, a token that the author made, or the maker of the author's token",
    );
  }
  const earlier = given.find((approval) => isSamePerson(approval, approver));
  if (earlier?.principal === approver.principal) return undefined;
  if (earlier) {
    throw new HubError(
      'forbidden',
      `${earlier.by} has approved. A token and its maker count as one person, as do two sign-ins of one account`,
    );
  }
  if ([...authors, ...given].some((other) => cannotTellApart(approver, other))) {
    throw new HubError(
      'forbidden',
      'The author or an approver was recorded by another claim of your issuer, so the hub cannot tell you apart. ' +
        'Make a new plan, or have someone approve who does not sign in through that issuer',
    );
  }
  return { by: approver.name, at: now.toISOString(), ...storedIdentity(approver) };
}

export function shownApprovals(required: number, given: readonly Approval[]): PlanApprovals {
  return { required, given: given.map(({ by, at }) => ({ by, at })) };
}

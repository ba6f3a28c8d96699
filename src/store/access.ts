// Tokens, agents' credentials, sign-on issuers and sessions.
import { and, eq, gt, lt, ne, sql } from 'drizzle-orm';
import type { PgInsertValue } from 'drizzle-orm/pg-core';
import type { Token } from '../contract/index.ts';
import type { Labels } from '../domain/cluster/document.ts';
import type { StoredIssuer } from '../domain/model/issuers.ts';
import { isOneOf } from './statements.ts';
import type { Db } from './store.ts';
import { deletedAgents, issuers, sessions, tokens } from './tables/access.ts';
import { counters } from './tables/audit.ts';
import { clusters } from './tables/clusters.ts';
import { NOW } from './tables/columns.ts';

const { id, name, role, selector, cluster, createdAt, expiresAt } = tokens;
const WITHOUT_HASH = { id, name, role, selector, cluster, createdAt, expiresAt };

export interface StoredToken {
  token: Token;
  /** For an agent's token, the labels of its cluster. */
  labels: Labels | null;
}

export async function insertToken(tx: Db, values: PgInsertValue<typeof tokens>): Promise<Token> {
  const [token] = await tx.insert(tokens).values(values).returning(WITHOUT_HASH);
  return token as Token;
}

export function listTokens(
  db: Db,
  filter: { id?: string; cluster?: string; after?: string; limit: number },
): Promise<StoredToken[]> {
  return db
    .select({ token: WITHOUT_HASH, labels: clusters.labels })
    .from(tokens)
    .leftJoin(clusters, eq(clusters.name, cluster))
    .where(
      and(
        filter.id ? eq(id, filter.id) : undefined,
        filter.cluster ? eq(cluster, filter.cluster) : undefined,
        filter.after ? gt(id, filter.after) : undefined,
      ),
    )
    .orderBy(id)
    .limit(filter.limit);
}

export async function deleteToken(tx: Db, tokenId: string): Promise<void> {
  await tx.delete(tokens).where(eq(id, tokenId));
}

export function findDeletedAgents(db: Db, hashes: readonly string[]): Promise<(typeof deletedAgents.$inferSelect)[]> {
  return db.select().from(deletedAgents).where(isOneOf(deletedAgents.hash, hashes));
}

export async function isHashTaken(db: Db, hash: string): Promise<boolean> {
  return (await db.select({ id }).from(tokens).where(eq(tokens.hash, hash))).length > 0;
}

/**
 * Replaces a token's hash, and returns false if `oldHash` was already used. The id stays, so revoking by id still
 * works.
 */
export async function replaceCredential(tx: Db, oldHash: string, newHash: string): Promise<boolean> {
  const replaced = await tx
    .update(tokens)
    .set({ hash: newHash, role: 'enrolled', expiresAt: null })
    .where(eq(tokens.hash, oldHash))
    .returning({ id });
  return replaced.length > 0;
}

export async function deleteOtherEnrolled(tx: Db, clusterName: string, keptId: string): Promise<void> {
  await tx.delete(tokens).where(and(eq(cluster, clusterName), eq(role, 'enrolled'), ne(id, keptId)));
}

export async function deleteExpiredEnrolments(db: Db): Promise<void> {
  await db.delete(tokens).where(and(eq(role, 'enrolment'), lt(expiresAt, NOW)));
}

/** True for exactly one caller in the life of a database. */
export async function claimFirstAdminToken(tx: Db): Promise<boolean> {
  const claimed = await tx
    .insert(counters)
    .values({ name: 'first-admin-token', value: 1 })
    .onConflictDoNothing()
    .returning();
  return claimed.length > 0;
}

export type Session = typeof sessions.$inferSelect;

export async function listIssuers(db: Db): Promise<StoredIssuer[]> {
  const rows = await db.select().from(issuers).orderBy(issuers.name);
  return rows.map(({ spec, ...identity }) => ({ ...identity, ...spec }));
}

/** Serialises the writers of issuers. Readers do not wait. */
export async function lockIssuers(tx: Db): Promise<void> {
  await tx.execute(sql`lock table ${issuers} in share row exclusive mode`);
}

export async function saveIssuer(tx: Db, { name, revision, ...spec }: StoredIssuer): Promise<void> {
  await tx
    .insert(issuers)
    .values({ name, revision, spec })
    .onConflictDoUpdate({ target: issuers.name, set: { revision, spec } });
}

export async function deleteIssuer(tx: Db, name: string): Promise<void> {
  await tx.delete(issuers).where(eq(issuers.name, name));
}

export async function insertSession(db: Db, session: typeof sessions.$inferInsert): Promise<void> {
  await db.insert(sessions).values(session);
}

export async function findSession(db: Db, hash: string): Promise<Session | undefined> {
  const [session] = await db
    .select()
    .from(sessions)
    .where(and(eq(sessions.hash, hash), gt(sessions.expiresAt, NOW)));
  return session;
}

export async function deleteSession(db: Db, hash: string): Promise<void> {
  await db.delete(sessions).where(eq(sessions.hash, hash));
}

export async function deleteExpiredSessions(db: Db): Promise<void> {
  await db.delete(sessions).where(lt(sessions.expiresAt, NOW));
}

import { and, eq, gt, isNotNull, lt, ne, sql } from 'drizzle-orm';
import type { PgInsertValue } from 'drizzle-orm/pg-core';
import type { Token } from '../contract/index.ts';
import type { Labels } from '../domain/cluster/document.ts';
import { isOneOf } from './bulk.ts';
import type { Db } from './store.ts';
import { counters } from './tables/audit.ts';
import { clusters } from './tables/clusters.ts';
import { deletedAgents, tokens } from './tables/tokens.ts';

const { id, name, role, selector, cluster, createdAt, expiresAt } = tokens;
const WITHOUT_HASH = { id, name, role, selector, cluster, createdAt, expiresAt };

export interface StoredToken {
  token: Token;
  /** Of the cluster, for an agent's token. */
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

/** The id stays, so that a token can be revoked whatever its agent has rotated it to. False if it was used up. */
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
  await db.delete(tokens).where(and(eq(role, 'enrolment'), isNotNull(expiresAt), lt(expiresAt, sql`now()`)));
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

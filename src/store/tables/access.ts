// Who may call the hub: tokens, sign-on issuers and sessions.
import { index, integer, pgTable, text } from 'drizzle-orm/pg-core';
import type { Role } from '../../contract/index.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import type { IssuerSpec } from '../../domain/model/issuers.ts';
import { clusters } from './clusters.ts';
import { CASCADE, identifier, instant, json, NOW } from './columns.ts';

export const tokens = pgTable(
  'tokens',
  {
    id: identifier('id').primaryKey(),
    hash: identifier('hash').notNull().unique(),
    name: text('name').notNull(),
    role: text('role').$type<Role>().notNull(),
    selector: text('selector'),
    cluster: identifier('cluster').references(() => clusters.name, CASCADE),
    /** The principal that made the token, followed by those that made that principal. */
    madeBy: json('made_by').$type<string[]>().notNull().default([]),
    createdAt: instant('created_at').notNull().default(NOW),
    expiresAt: instant('expires_at'),
  },
  (table) => [index('tokens_cluster').on(table.cluster)],
);

/** The credentials that a cluster's agents had when it was deleted, so that the hub can tell them of that. */
export const deletedAgents = pgTable('deleted_agents', {
  hash: identifier('hash').primaryKey(),
  cluster: identifier('cluster').notNull(),
  uid: text('uid').notNull(),
  deletedAt: instant('deleted_at').notNull().default(NOW),
});

export const issuers = pgTable('issuers', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  spec: json('spec').$type<IssuerSpec>().notNull(),
});

/** A session holds no rights. Each request works them out again, from its token or from its issuer's bindings. */
export const sessions = pgTable('sessions', {
  hash: identifier('hash').primaryKey(),
  /** The token's hash, masked with the cookie: FLEETCONF_ADMIN_TOKEN may be guessable, and its hash is never stored. */
  maskedToken: text('masked_token'),
  issuer: identifier('issuer').references(() => issuers.name, CASCADE),
  /** Of the ID token. */
  claims: json('claims').$type<JsonObject>(),
  expiresAt: instant('expires_at').notNull(),
});

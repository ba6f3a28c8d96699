import { boolean, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { ProfileSpec } from '../../contract/index.ts';
import type { Footprint } from '../../domain/changes/footprint.ts';
import type { Provenance } from '../../domain/model/provenance.ts';
import { CASCADE, identifier, instant, json, NOW } from '../columns.ts';
import { type Packed, usesColumn, usesIndex } from './contents.ts';

export type PackedSpec = Omit<ProfileSpec, 'config'> & { config: Packed<ProfileSpec['config']> };

/** A deleted profile keeps its row, so that its revisions go on counting if the name is used again. */
export const profiles = pgTable('profiles', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  stableRevision: integer('stable_revision').notNull(),
  /** The rollout that brings the newest revision: its own, or one that has superseded that. */
  rolloutId: identifier('rollout_id'),
});

export const profileRevisions = pgTable(
  'profile_revisions',
  {
    profile: identifier('profile')
      .notNull()
      .references(() => profiles.name, CASCADE),
    revision: integer('revision').notNull(),
    /** Null for a deletion. */
    spec: json('spec').$type<PackedSpec>(),
    uses: usesColumn('uses'),
    /** The rollout that was made with it. */
    rolloutId: identifier('rollout_id'),
    /** Some cluster sees it, or may come to. Only these are loaded. */
    inUse: boolean('in_use').notNull().default(true),
    /** The revision that was stable when this one was made. The oldest revisions lack this and all that follows. */
    replaces: integer('replaces'),
    actor: text('actor'),
    cause: text('cause'),
    createdAt: instant('created_at'),
    provenance: json('provenance').$type<Provenance>(),
  },
  (table) => [primaryKey({ columns: [table.profile, table.revision] }), usesIndex('profile_revisions', table.uses)],
);

/** Of the change sets that are under way, or next. */
export const footprints = pgTable('footprints', {
  id: identifier('id').primaryKey(),
  footprint: json('footprint').$type<Footprint>().notNull(),
  createdAt: instant('created_at').notNull().default(NOW),
});

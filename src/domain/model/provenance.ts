import { z } from 'zod';

export type Provenance = z.infer<typeof Provenance>;
export const Provenance = z
  .object({
    plan: z.string().nullable().describe('Null for a direct write.'),
    author: z.string().describe('Who made the plan or the write. The actor is who applied it.'),
    approvers: z.array(z.string()).describe('Of the plan, and of the wave that wrote this.'),
    reason: z.string().nullable(),
    commit: z.string().nullable(),
  })
  .meta({ id: 'Provenance', description: 'Where a change came from.' });

/** Who a write is recorded under. */
export interface Author {
  /** The token's id. */
  id: string | null;
  name: string;
  requestId: string | null;
  /** Set where the write carries out a plan or an earlier request. */
  provenance?: Provenance;
  /** Why, in the author's words. */
  reason?: string;
  commit?: string;
}

export function provenanceOf({ provenance, name, reason, commit }: Author): Provenance {
  return provenance ?? { plan: null, author: name, approvers: [], reason: reason ?? null, commit: commit ?? null };
}

/** Returns what to store of an author for writes that are made later in their name, such as a rollout's. */
export function storedAuthor(author: Author): Author {
  const { id, name, requestId } = author;
  return { id, name, requestId, provenance: provenanceOf(author) };
}

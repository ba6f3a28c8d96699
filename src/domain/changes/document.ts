// Checks and renders one composed document, and works out its impact. The hub and the offline commands share this.

import { cloudFinding } from '../cloud-conf/rules.ts';
import { REDACTED } from '../cloud-conf/secrets.ts';
import type { RenderedDocument } from '../cluster/document.ts';
import { type EvaluateInput, evaluate } from '../evaluation/evaluate.ts';
import { impactOf, managedBy } from '../evaluation/impact.ts';
import { hideInMessages, secretsAnywhereIn, secretsIn } from '../evaluation/secret-values.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { memoised } from '../json/shared.ts';
import { fieldsOf, formatPath, isObject, mapTexts, someText } from '../json/value.ts';
import type { Managed } from '../kinds/bundle.ts';
import { droppedBetween } from '../kinds/restore.ts';
import type { Capacity, Impact, Verdict } from '../model/verdict.ts';
import { type Composition, effectiveIn } from '../profiles/compose.ts';

/** What a document is judged against. The hub takes it from its revisions, the offline commands from files. */
export interface Baseline extends Omit<EvaluateInput, 'cluster'> {
  /** The state that the impact is measured from. By default that is `live`. */
  from?: RenderedDocument;
  /** The parts and objects that the agent is to put back as they were, unless the document manages them. */
  restore?: Managed;
}

export interface CheckedDocument extends Findings {
  /** Some documents render although they have errors. */
  after?: RenderedDocument;
  /** Set where there are no errors. */
  accepted?: { after: RenderedDocument; impact: Impact; release: string; capacity: Capacity | null };
}

function checkAndRender(composition: Composition, { from, restore, ...baseline }: Baseline): CheckedDocument {
  const { errors } = composition;
  if (errors.length > 0) return { errors, warnings: [] };
  const { verdict, document, target } = evaluate({ cluster: effectiveIn(composition), ...baseline });
  const after: RenderedDocument | undefined = verdict.rendered && { document, rendered: verdict.rendered };
  const dropped = after && restore && droppedBetween(restore, managedBy(after));
  if (after && dropped && dropped.parts.length + dropped.objects.length > 0) after.restore = dropped;
  const plan = { errors: verdict.errors, warnings: verdict.warnings, after };
  if (!verdict.valid || !after) return plan;
  const impact = impactOf(from, after, baseline.live);
  return { accepted: { after, impact, release: target.release, capacity: verdict.capacity ?? null }, ...plan };
}

const holdsPlaceholder = memoised((part: unknown) => someText(part, (text) => text.includes(REDACTED)));

/** Refuses a redacted copy that someone has written back, since it would replace the real values. */
function placeholdersIn(document: unknown): Finding[] {
  const errors: Finding[] = [];
  if (!Object.values(fieldsOf(document)).some(holdsPlaceholder)) return errors;
  const message = `${REDACTED} stands for a value that was hidden from you. Start from an unredacted copy`;
  mapTexts(
    document,
    (text, path) => text.includes(REDACTED) && errors.push(cloudFinding('cloud-redacted', formatPath(path), message)),
  );
  return errors;
}

/**
 * Checks and renders a composed document, and says what changing to it would do to the cluster. Its messages are stored
 * and shown to every role, so they quote no variable's value.
 */
export function planDocument(composition: Composition, baseline: Baseline): CheckedDocument {
  const { after, accepted, ...findings } = checkAndRender(composition, baseline);
  const secrets = [composition.layered, baseline.previous, baseline.applied].flatMap(secretsIn);
  if (!accepted) secrets.push(...secretsAnywhereIn(composition.layered));
  const { errors, warnings } = hideInMessages(findings, secrets);
  if (!accepted) return { errors, warnings, after };
  const placeholders = placeholdersIn(accepted.after.document);
  if (placeholders.length > 0) return { errors: placeholders, warnings };
  return { errors, warnings, after, accepted: { ...accepted, impact: hideInMessages(accepted.impact, secrets) } };
}

/** Gives the verdict on one document by itself. With `previous`, which stands for the cluster, it adds the impact. */
export function validate({ cluster, previous }: { cluster: unknown; previous?: unknown }): Verdict {
  const { verdict, document } = evaluate({ cluster, previous });
  if (!verdict.valid || !verdict.rendered || !isObject(previous)) return verdict;
  const earlier = evaluate({ cluster: previous, previous });
  const before = earlier.verdict.rendered && { document: earlier.document, rendered: earlier.verdict.rendered };
  return { ...verdict, impact: impactOf(before, { document, rendered: verdict.rendered }) };
}

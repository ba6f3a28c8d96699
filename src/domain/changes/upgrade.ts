// Works out what an upgrade of OpenShift would mean for one cluster. The hub and the offline command both use it.

import type { ClusterDocument, Observed, RenderedDocument } from '../cluster/document.ts';
import { adoptedDocument } from '../evaluation/adopt.ts';
import { withDefaults } from '../evaluation/check-schema.ts';
import { diffJson } from '../evaluation/diff.ts';
import { evaluate } from '../evaluation/evaluate.ts';
import { impactOf } from '../evaluation/impact.ts';
import { redactRevision } from '../evaluation/redact.ts';
import { hideInMessages, secretsIn } from '../evaluation/secret-values.ts';
import { type Finding, type Findings, memberOf } from '../findings/finding.ts';
import { type JsonObject, textAt } from '../json/value.ts';
import { SCHEMA_KINDS } from '../kinds/api-schemas.ts';
import { MANAGED_PARTS } from '../kinds/handling.ts';
import type { Change, Impact } from '../model/verdict.ts';
import { isUnseen, RELEASES, releaseAtLeast, targetOf } from '../releases/releases.ts';
import { withLiveTarget } from '../releases/reported.ts';
import { schemaFinding } from '../schema/rules.ts';
import type { Shape } from '../schema/shape.ts';
import { unseenMessage } from '../schema/target.ts';
import { NO_IMPACT } from './summary.ts';

interface UpgradingCluster {
  /** The effective document. */
  document: ClusterDocument;
  live?: Observed;
  schemas?: Shape;
}

export interface Upgrade extends Findings {
  from: string | null;
  diff: Change[];
  impact: Impact;
}

interface Checked extends Findings {
  side: RenderedDocument | undefined;
  schemas: Shape | undefined;
}

/** Adds the live parts that the document does not manage, since an upgrade affects those too. */
function withUnmanagedParts({ document, live, schemas }: UpgradingCluster): ClusterDocument {
  if (!live) return document;
  const adopted: JsonObject = { ...adoptedDocument(live, document, schemas).document };
  const parts = MANAGED_PARTS.map((part) => [part, adopted[part]]);
  return { ...Object.fromEntries(parts), ...document };
}

/** Checks the document as under `release`. It is its own previous version, since the cluster already holds it. */
function checkAt(document: ClusterDocument, release: string, schemas: Shape | undefined, live?: Observed): Checked {
  const cluster = { ...document, release };
  // The reported feature gates belong to the present release, so they are left out.
  const moved = live && { ...live, release, featureGates: undefined };
  const { verdict, document: tidied } = evaluate({ cluster, previous: document, schemas, live: moved });
  const { rendered } = verdict;
  const [errors = [], warnings = []] = hideInMessages([verdict.errors, verdict.warnings], secretsIn(document));
  return { errors, warnings, schemas, side: rendered && { document: tidied, rendered } };
}

/** What is compared across an upgrade: the objects with their defaults filled in, and the rendered files. */
function comparable({ document, rendered }: RenderedDocument, schemas: Shape | undefined): JsonObject {
  const stored: JsonObject = { ...withDefaults(document, schemas) };
  const { objects: _, handling: __, ...derived } = rendered;
  return { ...Object.fromEntries(SCHEMA_KINDS.map(([part]) => [part, stored[part]])), rendered: derived };
}

function differences(now: RenderedDocument, then: RenderedDocument, schemas: (Shape | undefined)[]): Change[] {
  const [before, after] = [now, then].map((side, i) => comparable(side, schemas[i]));
  const [shownBefore, shownAfter] = [now, then].map((side, i) => comparable(redactRevision(side, true), schemas[i]));
  return diffJson(before, after, [shownBefore, shownAfter]);
}

/** Lists only the findings and differences that the upgrade brings. A cluster that has the release already has none. */
export function checkUpgrade(cluster: UpgradingCluster, to: { release: string; schemas?: Shape }): Upgrade {
  const { live } = cluster;
  const version = textAt(live, 'release') ?? textAt(cluster.document, 'release');
  const from = version ? targetOf({ release: version }).release : null;
  const { release } = targetOf(to);
  const nothing = { from, errors: [], warnings: [], diff: [], impact: NO_IMPACT };
  if (from && releaseAtLeast({ release: from }, release)) return nothing;

  const document = withUnmanagedParts(cluster);
  const { featureSet } = withLiveTarget(document, live && { featureSet: live.featureSet });
  const whole = { ...document, featureSet };
  const now = from ? checkAt(whole, from, cluster.schemas, live) : undefined;
  // Where fleetconf knows neither release, the cluster's own schemas are the nearest that it has.
  const nearest = from && isUnseen(from) && isUnseen(release) ? cluster.schemas : undefined;
  const then = checkAt(whole, release, to.schemas ?? nearest, live);

  const isOld = memberOf(now ? [...now.errors, ...now.warnings] : []);
  const isOldError = memberOf(now?.errors ?? []);
  const notes: Finding[] = [];
  if (isUnseen(release) && !to.schemas)
    notes.push(schemaFinding('schema-release-unseen', 'release', unseenMessage(release)));
  if (!from) {
    const message = `The present release is not known, so this is all that ${release} finds, with no diff. Set release.`;
    notes.push(schemaFinding('schema-release-unset', 'release', message));
  }
  // An upgrade passes through every release in between, and OpenShift SDN is refused by some of them alone.
  const between = RELEASES.filter(
    (each) => from && !releaseAtLeast({ release: from }, each) && !releaseAtLeast({ release: each }, release),
  );
  const onTheWay = between.flatMap((each) =>
    checkAt(whole, each, undefined, live).errors.filter((error) => !isOldError(error)),
  );
  // A document that is refused today was not checked to its end, and must not pass for ready.
  const atTheEnd = then.errors.filter((error) => !then.side || !isOldError(error));
  const errors = [...new Map([...onTheWay.toReversed(), ...atTheEnd].map((error) => [error.key, error])).values()];
  const isListed = memberOf(errors);
  const findings = {
    errors,
    warnings: [
      ...notes,
      ...then.warnings.filter((each) => !isOld(each) && !isListed(each) && each.rule !== 'schema-release-unseen'),
    ],
  };
  if (!now?.side || !then.side) return { ...nothing, ...findings };
  const diff = differences(now.side, then.side, [now.schemas, then.schemas]);
  return { from, ...findings, diff, impact: diff.length > 0 ? impactOf(now.side, then.side) : NO_IMPACT };
}

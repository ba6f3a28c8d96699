// Apart from releases/reported.ts, which the agent uses, since the schemas must stay out of its bundle.
import type { Observed } from '../cluster/document.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { isObject, sameJson } from '../json/value.ts';
import { isUnseen, targetOf } from '../releases/releases.ts';
import { reportedTarget } from '../releases/reported.ts';
import { pipelineFinding } from '../releases/rules.ts';
import type { Shape } from '../schema/engine/shape.ts';
import { checkSchema } from './check-schema.ts';

/**
 * Checks a document against the release and gates that it states and, where the cluster has others, against those too.
 * `schemas` stand for the cluster's API server. `ofCluster` is what only that second check finds.
 */
export function checkSchemas(
  document: unknown,
  previous: unknown,
  live: Observed | undefined,
  schemas: Shape | undefined,
): { stated: Findings; ofCluster?: Findings } {
  if (!live || !isObject(document)) return { stated: checkSchema(document, previous, { schemas }) };
  const stated = targetOf(document);
  const target = reportedTarget(document, stated, live);
  const isReported = live.release !== undefined && target.release === stated.release;
  const agrees = target.release === stated.release && sameJson([...target.gates], [...stated.gates]);
  // The built-in schemas have nothing to add about a release that they lack.
  if (agrees || (schemas && isReported && isUnseen(stated.release))) {
    return { stated: checkSchema(document, previous, { schemas, isReported }) };
  }
  const { errors, warnings } = checkSchema(document, previous, { target, schemas, isReported });
  const refusal = ({ path, message }: Finding): Finding =>
    pipelineFinding('live-schema', path, `The cluster, as its agent reports it, would refuse this. ${message}`);
  return {
    stated: checkSchema(document, previous, { isReported }),
    ofCluster: {
      // The agent never writes the status.
      errors: errors.filter(({ path }) => !path.startsWith('infrastructure.status')).map(refusal),
      warnings: warnings.filter(({ rule }) => rule === 'schema-rule-skipped'),
    },
  };
}

// Apart from live-target.ts, which the agent uses, since the schemas must stay out of its bundle.
import type { Observed, Target } from './document.ts';
import type { Finding } from './finding.ts';
import { isObject, sameJson } from './json.ts';
import { reportedTarget } from './live-target.ts';
import { pipelineFinding } from './pipeline-rules.ts';
import { checkSchema } from './schema/check.ts';

/** What fits the release and gates that the document states, but not those that the cluster has. */
export function liveSchemaErrors(
  document: unknown,
  previous: unknown,
  stated: Target,
  live: Observed | undefined,
): Finding[] {
  if (!live || !isObject(document)) return [];
  const target = reportedTarget(document, stated, live);
  if (target.release === stated.release && sameJson([...target.gates], [...stated.gates])) return [];
  return (
    checkSchema(document, previous, target)
      // The agent never writes the status.
      .errors.filter(({ path }) => !path.startsWith('infrastructure.status'))
      .map(({ path, message }) =>
        pipelineFinding('live-schema', path, `The cluster, as its agent reports it, would refuse this. ${message}`),
      )
  );
}

import { REDACTED } from '../cloud-conf/secrets.ts';
import { checkSchema } from '../evaluation/check-schema.ts';
import { holdsSecrets } from '../evaluation/redact.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { type JsonObject, mergePatch, omit } from '../json/value.ts';
import { isUnseen, targetOf } from '../releases/releases.ts';
import { inspectTemplates, withoutReferences } from './template.ts';

/** They decide which profiles apply and how, so they are the cluster's own. */
const OWN_FIELDS = ['labels', 'vars', 'paused'];
/** Other faults depend on the release and the other layers, and show in the plan. */
const WRONG_ANYWHERE = [
  'schema-unknown-field',
  'schema-type',
  'schema-limit',
  'schema-release',
  'object-entry',
  'object-duplicate',
];

/** What is wrong with a profile whichever clusters it selects. */
export function checkProfileConfig(config: JsonObject): Finding[] {
  const templates = inspectTemplates(config);
  const own = OWN_FIELDS.filter((key) => Object.hasOwn(config, key)).map((key) =>
    fleetFinding('request-field', key, `A profile cannot set ${key}. Set it in each cluster's own document`),
  );
  // Only the clusters' own schemas know the fields of a release that fleetconf lacks.
  const leftToClusters = isUnseen(targetOf(config).release) ? ['schema-unknown-field', 'schema-release'] : [];
  const schema = checkSchema(mergePatch({}, omit(config, OWN_FIELDS)), undefined, {
    hasReferences: true,
  }).errors.filter(
    ({ rule, path }) =>
      WRONG_ANYWHERE.includes(rule) &&
      !leftToClusters.includes(rule) &&
      !templates.typed.has(path) &&
      !(rule === 'schema-release' && templates.paths.has(path)),
  );
  return [...own, ...templates.errors, ...schema].map((finding) => ({ ...finding, path: `config.${finding.path}` }));
}

/** One of its own: what a reference brings in is the cluster's. */
export function holdsCredential(config: JsonObject): boolean {
  return holdsSecrets(withoutReferences(config, REDACTED));
}

import { findingFactory, type Rule } from './finding.ts';

/** Rules about a document as a whole. */
export const PIPELINE_RULES = {
  'waive-unknown': {
    layer: 'schema',
    reason: 'Warning. An id in `waive` is not a hazard rule, so it waives nothing.',
    wayOut: 'Correct or remove it. Only the `hazard` layer can be waived.',
  },
  'live-target': {
    layer: 'change',
    reason:
      "Warning. The document's release, feature set or gates differ from those the cluster reports. The write must fit both.",
    wayOut: "Correct the document, or leave the field out to follow the cluster's.",
  },
  'live-schema': {
    layer: 'change',
    reason:
      'The document fits the release and gates that it states, but the API server that the agent reports would refuse it.',
    wayOut: 'Upgrade the cluster or turn the gate on first, and write the field once its agent has reported that.',
  },
} satisfies Record<string, Rule>;

export const pipelineFinding = findingFactory(PIPELINE_RULES);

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
      "Warning. The document's release, feature set or gates differ from those the cluster reports. The document's are used.",
    wayOut: "Correct the document, or leave the field out to follow the cluster's.",
  },
} satisfies Record<string, Rule>;

export const pipelineFinding = findingFactory(PIPELINE_RULES);

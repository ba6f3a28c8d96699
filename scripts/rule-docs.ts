import { LAYERS, type Layer } from '../src/domain/finding.ts';
import { RULES } from '../src/domain/rules.ts';

const LAYER_DOCS: Record<Layer, { refuses: string; wayPast: string }> = {
  schema: {
    refuses: "What that release's API server refuses",
    wayPast: 'A value that is unchanged from the previous revision passes',
  },
  operator: { refuses: 'What would turn an operator Degraded, or crash it', wayPast: 'None' },
  change: {
    refuses: "An unsafe step from the cluster's last reported state, or else from the last revision",
    wayPast: "An admin's `?force=true`, only while no agent has reported",
  },
  hazard: {
    refuses: 'What OpenShift accepts and then breaks on',
    wayPast: 'List the id in `waive`. The same hazard on the same values, already there, is a warning',
  },
  fleet: { refuses: 'What conflicts with other clusters, profiles or pools', wayPast: 'None' },
};

const INTRO = `# Rules

<!-- Generated from the rule tables in src/domain by \`npm run generate\`. -->

Every error and warning names its layer, its rule and the field at fault:

\`\`\`json
{
  "layer": "operator",
  "rule": "host-prefix-min",
  "path": "network.spec.clusterNetwork[0].hostPrefix",
  "message": "hostPrefix 12 gives each node more than the whole pod range \\"10.128.0.0/14\\". Use 14 to 30."
}
\`\`\`

A schema error ends the check; otherwise the findings of all layers come at once. A document with a \`schema\` or
\`operator\` error is not rendered. A long run of findings under one rule is cut short, and the verdict says so.`;

function table(head: string[], rows: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}

function layerSection(layer: Layer): string {
  const rows = Object.entries(RULES)
    .filter(([, rule]) => rule.layer === layer)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([id, { reason, wayOut }]) => [`\`${id}\``, reason, wayOut]);
  return `## The ${layer} layer\n\n${table(['Rule', 'Reason', 'Way out'], rows)}`;
}

/** The text of docs/rules.md. */
export function ruleDocs(): string {
  const layers = LAYERS.map((layer) => [
    `[\`${layer}\`](#the-${layer}-layer)`,
    LAYER_DOCS[layer].refuses,
    LAYER_DOCS[layer].wayPast,
  ]);
  return `${[INTRO, table(['Layer', 'Refuses', 'Way past'], layers), ...LAYERS.map(layerSection)].join('\n\n')}\n`;
}

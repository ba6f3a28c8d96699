import { HUB_VARIABLES } from '../src/hub/core/settings.ts';
import { PROXY_VARIABLES } from '../src/proxy/settings.ts';

/** Node reads this one itself. */
const NODE_VARIABLES = {
  NODE_EXTRA_CA_CERTS: 'A file with the CA of a private issuer or receiver, or of a proxy that inspects TLS.',
};

function row(name: string, meaning: string | undefined, byDefault?: unknown): string {
  return `| \`${name}\` | ${byDefault === undefined ? 'None' : `\`${byDefault}\``} | ${meaning} |`;
}

/** The hub's settings as a Markdown table, without a final newline. Its links are relative to docs/. */
export function settingsTable(): string {
  return [
    '| Setting | Default | Meaning |',
    '| --- | --- | --- |',
    ...Object.entries(HUB_VARIABLES).map(([name, schema]) => row(name, schema.description, schema.parse(undefined))),
    ...Object.entries({ ...PROXY_VARIABLES, ...NODE_VARIABLES }).map(([name, meaning]) => row(name, meaning)),
  ].join('\n');
}

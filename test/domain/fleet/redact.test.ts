import { expect, test } from 'vitest';
import { evaluate } from '../../../src/domain/evaluate.ts';
import { diffRenditions } from '../../../src/domain/fleet/diff.ts';
import { redactRendered } from '../../../src/domain/fleet/redact.ts';
import { azure } from '../../support/documents.ts';

function rendition(config) {
  const { document, verdict } = evaluate({ cluster: azure(config, { waive: ['hazard-inline-secret'] }) });
  return { document, rendered: verdict.rendered };
}

test.each(['x: &a tulip\naadClientSecret: *a', '{aadClientSecret: poppy,tulip}', '{"aadClientSecret": "tulip"}'])(
  'a credential that rendering rewrites or moves stays hidden: %j',
  (config) => {
    const side = rendition(config);
    expect(side.rendered.cloudConf).toContain('tulip');
    expect(JSON.stringify([redactRendered(side.rendered), diffRenditions(undefined, side)])).not.toContain('tulip');
  },
);

test('a file that passes through unchanged shows all but its credential', () => {
  const { rendered } = rendition('{"cloud": "AzurePublicCloud", "aadClientSecret": "tulip"}');
  expect(redactRendered(rendered).cloudConf).toBe('{"cloud": "AzurePublicCloud", "aadClientSecret": "__REDACTED__"}');
});

test('a rendering without credentials is shown as it is', () => {
  const { rendered } = rendition('{"location": "westeurope"}');
  expect(redactRendered(rendered)).toEqual(rendered);
});

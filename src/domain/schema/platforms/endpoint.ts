import { quote } from '../../wording.ts';
import { inForm } from '../constraints.ts';
import type { Constraint } from '../engine/define.ts';
import { notInForm } from '../engine/faults.ts';
import { Unevaluable } from '../engine/operand.ts';
import { celUrl } from '../go-url.ts';

/** Upstream takes the URL apart without asking first whether it is one, so what is no URL does not ratchet. */
export function httpsEndpoint(path: RegExp, pathForm: string): Constraint {
  const form = `an https URL with ${pathForm}`;
  const accepts = (text: string): boolean => {
    const url = celUrl(text);
    if (!url) throw new Unevaluable(notInForm(quote(text), form));
    return url.scheme === 'https' && path.test(url.path);
  };
  return inForm('invariant', accepts, form);
}

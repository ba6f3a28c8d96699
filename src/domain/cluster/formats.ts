// The formats of Kubernetes' names and labels. A pattern's or refinement's message completes the sentence "Write …".
import { z } from 'zod';

/** A text that is too long is not matched against a pattern, which keeps backtracking bounded. */
export function textUpTo(most: number): z.ZodString {
  return z.string().max(most, { abort: true });
}

export const CIDR_FORM = 'an address range such as 10.0.0.0/16 or fd00::/48';

const LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';

export const dnsLabel = textUpTo(63).regex(
  new RegExp(`^${LABEL}$`),
  'lower-case letters, digits and "-", with a letter or digit at each end',
);

export const DNS_SUBDOMAIN_FORM =
  'lower-case letters, digits, "-" and ".", with a letter or digit at each end and around each dot';

export const dnsSubdomain = textUpTo(253).regex(new RegExp(`^${LABEL}(?:\\.${LABEL})*$`), DNS_SUBDOMAIN_FORM);

const LABEL_TEXT = /^(?:[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)?$/;
const LABEL_FORM = 'up to 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

export const labelValue = textUpTo(63).regex(LABEL_TEXT, LABEL_FORM);

export const labelKey = z.string().refine((key) => {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  const validPrefix = slash < 0 || dnsSubdomain.safeParse(key.slice(0, slash)).success;
  return validPrefix && name !== '' && labelValue.safeParse(name).success;
}, `${LABEL_FORM}; a DNS name and "/" may come before them`);

export { CIDR_FORM, DNS_SUBDOMAIN_FORM, dnsLabel, dnsSubdomain, textUpTo } from '../cluster/formats.ts'; // MOVED
export { anyObject } from '../model/objects.ts'; // MOVED
export * from './define.ts'; // MOVED

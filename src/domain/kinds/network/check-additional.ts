// What the operator refuses in `additionalNetworks`.

import { isAddress, parseCidr } from '../../addresses/cidr.ts';
import type { Finding } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { isObject, type JsonObject, listAt, objectAt, textAt } from '../../json/value.ts';
import { ADDITIONAL_TYPES, IPAM_TYPES, MACVLAN_MODES } from './merge.ts';
import { finding } from './rules.ts';
import { OPERATOR_PATH, type Spec } from './spec.ts';

const PATH = `${OPERATOR_PATH}.additionalNetworks`;

export function checkAdditionalNetworks({ raw }: Spec): Finding[] {
  const networks = listAt(raw, 'additionalNetworks') ?? [];
  const findings = networks.flatMap((network, i) => checkAdditionalNetwork(network, `${PATH}[${i}]`));
  if (networks.length > 0 && raw.disableMultiNetwork === true) {
    const message = 'Additional networks need Multus, and disableMultiNetwork is true. Remove them.';
    findings.push(finding('multus-required', PATH, message));
  }
  return findings;
}

function refuse(path: string, message: string): Finding[] {
  return [finding('additional-network', path, message)];
}

function checkChoice(path: string, value: string | undefined, choices: string[]): Finding[] {
  if (value && choices.includes(value)) return [];
  return refuse(path, `${quote(value ?? '')} is not known to the operator. Use one of ${choices.join(', ')}.`);
}

function checkAdditionalNetwork(network: unknown, path: string): Finding[] {
  const type = textAt(network, 'type');
  const macvlan = type === 'SimpleMacvlan' ? objectAt(network, 'simpleMacvlanConfig') : undefined;
  return [
    ...(textAt(network, 'name') ? [] : refuse(`${path}.name`, 'The network has no name. Give it one.')),
    ...checkChoice(`${path}.type`, type, ADDITIONAL_TYPES),
    // The text is not quoted: a CNI config may hold credentials.
    ...(type === 'Raw' && !isCniConfig(textAt(network, 'rawCNIConfig') ?? '')
      ? refuse(`${path}.rawCNIConfig`, 'This is not a JSON object. Write the CNI config as JSON text, in braces.')
      : []),
    ...(macvlan ? checkMacvlan(macvlan, `${path}.simpleMacvlanConfig`) : []),
  ];
}

function isCniConfig(text: string): boolean {
  try {
    const value: unknown = JSON.parse(text);
    // Go decodes null into an empty map.
    return value === null || isObject(value);
  } catch {
    return false;
  }
}

function checkMacvlan(config: JsonObject, path: string): Finding[] {
  const mode = textAt(config, 'mode');
  const ipam = objectAt(config, 'ipamConfig');
  return [
    ...(mode ? checkChoice(`${path}.mode`, mode, MACVLAN_MODES) : []),
    ...(ipam ? checkChoice(`${path}.ipamConfig.type`, textAt(ipam, 'type'), IPAM_TYPES) : []),
    ...(ipam?.type === 'Static'
      ? checkStatic(objectAt(ipam, 'staticIPAMConfig'), `${path}.ipamConfig.staticIPAMConfig`)
      : []),
  ];
}

function checkStatic(config: JsonObject | undefined, path: string): Finding[] {
  if (!config) return refuse(path, 'Static IPAM without staticIPAMConfig crashes the operator. Add it, or use DHCP.');
  return Object.entries({ addresses: 'address', routes: 'destination' }).flatMap(([list, key]) =>
    (listAt(config, list) ?? []).flatMap((entry, i) => {
      const [cidr = '', gateway] = [textAt(entry, key), textAt(entry, 'gateway')];
      const at = `${path}.${list}[${i}]`;
      return [
        ...(parseCidr(cidr) ? [] : refuse(`${at}.${key}`, `${quote(cidr)} is not a CIDR. Write it like 192.0.2.8/24.`)),
        ...(gateway && !isAddress(gateway)
          ? refuse(`${at}.gateway`, `${quote(gateway)} is not an IP address. Write it like 192.0.2.1.`)
          : []),
      ];
    }),
  );
}

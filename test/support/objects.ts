// Manifests for `objects`.
const MCO = 'machineconfiguration.openshift.io';

export const manifest = (apiVersion, kind, name, rest = {}, metadata = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...rest,
});

export const dataUrl = (text) => `data:text/plain;charset=utf-8;base64,${Buffer.from(text).toString('base64')}`;
export const file = (path, text, more = {}) => ({
  path,
  mode: 0o644,
  overwrite: true,
  contents: { source: dataUrl(text) },
  ...more,
});

export function machineConfig(name, { role = 'worker', files, units, annotations, ...spec } = {}) {
  const config = {
    ignition: { version: '3.4.0' },
    ...(files && { storage: { files } }),
    ...(units && { systemd: { units } }),
  };
  const metadata = { labels: { [`${MCO}/role`]: role }, ...(annotations && { annotations }) };
  return manifest(`${MCO}/v1`, 'MachineConfig', name, { spec: { config, ...spec } }, metadata);
}

export const chrony = (server, more = {}) =>
  machineConfig(`99-${more.role ?? 'worker'}-chrony`, {
    files: [file('/etc/chrony.conf', `pool ${server} iburst\n`)],
    ...more,
  });

export const policy = (nodeDisruptionPolicy) =>
  manifest('operator.openshift.io/v1', 'MachineConfiguration', 'cluster', { spec: { nodeDisruptionPolicy } });
export const RESTART_CHRONY = policy({
  files: [{ path: '/etc/chrony.conf', actions: [{ type: 'Restart', restart: { serviceName: 'chronyd.service' } }] }],
});

export const digestMirrors = (name, ...mirrors) =>
  manifest('config.openshift.io/v1', 'ImageDigestMirrorSet', name, {
    spec: { imageDigestMirrors: [{ source: 'a.example.org/apps', mirrors }] },
  });
export const tagMirrors = (name, ...mirrors) =>
  manifest('config.openshift.io/v1', 'ImageTagMirrorSet', name, {
    spec: { imageTagMirrors: [{ source: 'a.example.org/apps', mirrors }] },
  });
export const image = (registrySources) =>
  manifest('config.openshift.io/v1', 'Image', 'cluster', { spec: { registrySources } });
export const configMap = (name, data, namespace = 'apps') => manifest('v1', 'ConfigMap', name, { data }, { namespace });
export const thing = (spec, annotations?) =>
  manifest('example.com/v1', 'Thing', 't', { spec }, annotations && { annotations });

export function pool(name, spec = {}) {
  const roles = name === 'master' ? [name] : [name, 'worker'];
  const machineConfigSelector = { matchExpressions: [{ key: `${MCO}/role`, operator: 'In', values: roles }] };
  const labels = { [`pools.operator.${MCO}/${name}`]: '' };
  return manifest(`${MCO}/v1`, 'MachineConfigPool', name, { spec: { machineConfigSelector, ...spec } }, { labels });
}

export const removal = ({ apiVersion, kind, metadata: { name, namespace } }) => ({
  apiVersion,
  kind,
  metadata: { name, namespace },
  $patch: 'delete',
});

/** What an agent reports of a cluster with three pools. */
export const withPools = (more = {}, ...inputs) => ({
  pools: { master: 3, worker: 5, infra: 2 },
  mayPausePools: true,
  nodeInputs: [pool('master'), pool('worker'), pool('infra'), ...inputs],
  ...more,
});

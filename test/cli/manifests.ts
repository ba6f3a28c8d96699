const ROLE = 'machineconfiguration.openshift.io/role';

/** A MachineConfig as a person writes it. Its `mode` is on line 15. */
export const chrony = (
  server = 'a.example.com',
  name = '99-chrony',
) => `apiVersion: machineconfiguration.openshift.io/v1
kind: MachineConfig
metadata:
  name: ${name}
  labels:
    ${ROLE}: worker
spec:
  config:
    ignition:
      version: 3.2.0
    storage:
      files:
        - path: /etc/${name}.conf
          overwrite: yes
          mode: 0644
          contents:
            source: data:;base64,${btoa(`server ${server} iburst\nmakestep 1.0 3\nrtcsync\n`)}
`;

export const configMap = (name, data = {}) =>
  `${JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'apps' }, data })}\n`;

/** A manifest's text as an entry of `objects`. */
export const inline = (text, indent = '  ') => `${indent}- ${text.trimEnd().replaceAll('\n', `\n${indent}  `)}\n`;

export const cluster = (...paths) => `release: "4.20"\nobjects:\n${paths.map((path) => `  - ${path}\n`).join('')}`;

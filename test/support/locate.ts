import { existsSync, readdirSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const path = (process.env.PATH ?? '').split(delimiter);
const folderWith = (file, folders) => folders.find((folder) => folder && existsSync(join(folder, file)));

const debianPostgres = existsSync('/usr/lib/postgresql')
  ? readdirSync('/usr/lib/postgresql').map((version) => `/usr/lib/postgresql/${version}/bin`)
  : [];
const chromiumFolder = folderWith('chromium', path);

/** Where this machine keeps what the suites need; undefined where it lacks it. */
export const found = {
  postgres: folderWith('initdb', [...path, ...debianPostgres.reverse()]),
  kubernetes: folderWith('kube-apiserver', [process.env.KUBEBUILDER_ASSETS]),
  crds: folderWith('crds-common', [process.env.FLEETCONF_TEST_CRDS]),
  promtool: folderWith('promtool', path),
  chromium: process.env.CHROMIUM ?? (chromiumFolder && join(chromiumFolder, 'chromium')),
};

export const howToGet = {
  postgres: 'Postgres 15 or later (apt-get install postgresql)',
  kubernetes:
    'kube-apiserver, etcd and kubectl (micromamba create -p DIR -c conda-forge kubernetes-server kubernetes-client etcd, then set KUBEBUILDER_ASSETS=DIR/bin)',
  crds: "OpenShift's CRDs (set FLEETCONF_TEST_CRDS; docs/contributing.md has the layout)",
  promtool: 'promtool (apt-get install prometheus)',
  chromium: 'Chromium (apt-get install chromium, or set CHROMIUM)',
};

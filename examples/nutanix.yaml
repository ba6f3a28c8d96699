# Two failure domains, and an existing MachineSet pinned to each.
labels: { env: prod, region: dc-west }
release: "4.20"
network:
  spec:
    networkType: OVNKubernetes
    clusterNetwork: [{ cidr: 10.128.0.0/14, hostPrefix: 23 }]
    serviceNetwork: [172.30.0.0/16]
infrastructure:
  spec:
    cloudConfig: { name: cloud-provider-config, key: config }
    platformSpec:
      type: Nutanix
      nutanix:
        prismCentral: { address: prism.example.com, port: 9440 }
        prismElements:
          - name: rack-a
            endpoint: { address: rack-a.example.com, port: 9440 }
        failureDomains:
          - name: fd-a
            cluster: { type: Name, name: rack-a }
            subnets: [{ type: Name, name: openshift-a }]
          - name: fd-b
            cluster: { type: Name, name: rack-b }
            subnets: [{ type: Name, name: openshift-b }]
  status:
    platformStatus: { type: Nutanix }
cloudConfig:
  data:
    config: |
      {
        "prismCentral": {
          "address": "prism.example.com",
          "port": 9440,
          "credentialRef": {
            "kind": "Secret",
            "name": "nutanix-credentials",
            "namespace": "openshift-cloud-controller-manager"
          }
        },
        "topologyDiscovery": {"type": "Prism"},
        "enableCustomLabeling": true
      }
machineSets:
  workers-a: { providerSpec: { failureDomain: { name: fd-a } } }
  workers-b: { providerSpec: { failureDomain: { name: fd-b } } }
addressing:
  machineNetwork: [10.3.0.0/24]

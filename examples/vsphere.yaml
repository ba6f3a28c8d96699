# One vCenter and two failure domains. The credentials stay in the Secret that cloud.conf names.
labels: { env: prod, region: dc-east }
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
      type: VSphere
      vsphere:
        vcenters:
          - { server: vcenter.example.com, port: 443, datacenters: [east] }
        failureDomains:
          - name: east-a
            region: east
            zone: east-a
            server: vcenter.example.com
            topology:
              datacenter: east
              computeCluster: /east/host/hall-a
              datastore: /east/datastore/vsan-a
              networks: [openshift]
          - name: east-b
            region: east
            zone: east-b
            server: vcenter.example.com
            topology:
              datacenter: east
              computeCluster: /east/host/hall-b
              datastore: /east/datastore/vsan-b
              networks: [openshift]
  status:
    platformStatus: { type: VSphere }
cloudConfig:
  data:
    config: |
      global:
        secretName: vsphere-creds
        secretNamespace: kube-system
      vcenter:
        vcenter.example.com:
          server: vcenter.example.com
          port: 443
          datacenters: [east]
      labels:
        region: openshift-region
        zone: openshift-zone
addressing:
  machineNetwork: [10.2.0.0/24]

# A cluster that reaches EC2 through a private endpoint. Each endpoint becomes a section of cloud.conf.
labels: { env: staging, region: eu-west-1 }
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
      type: AWS
      aws:
        serviceEndpoints:
          - { name: ec2, url: "https://ec2.vpce.example.com" }
  status:
    platformStatus:
      type: AWS
      aws: { region: eu-west-1 }
cloudConfig:
  data:
    config: |
      [Global]
addressing:
  machineNetwork: [10.1.0.0/16]

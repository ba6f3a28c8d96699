# Input for `fleetconf import`. The pull secret and the key are left out of the result.
apiVersion: v1
baseDomain: example.com
metadata:
  name: shop-eu
controlPlane: { name: master, replicas: 3 }
compute:
  - { name: worker, replicas: 3 }
networking:
  networkType: OVNKubernetes
  clusterNetwork:
    - { cidr: 10.128.0.0/14, hostPrefix: 23 }
  serviceNetwork: [172.30.0.0/16]
  machineNetwork:
    - cidr: 10.4.0.0/16
platform:
  azure:
    region: westeurope
    baseDomainResourceGroupName: dns-rg
pullSecret: '{"auths": {"registry.example.com": {"auth": "placeholder"}}}'
sshKey: ssh-ed25519 placeholder

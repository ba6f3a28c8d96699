# IPv4 and IPv6 on bare metal, with jumbo frames. No other cluster of the domain "corp" may use these ranges.
labels: { env: prod, region: edge-1 }
release: "4.20"
network:
  spec:
    networkType: OVNKubernetes
    clusterNetwork:
      - { cidr: 10.132.0.0/14, hostPrefix: 23 }
      - { cidr: "fd01::/48", hostPrefix: 64 }
    serviceNetwork: [172.31.0.0/16, "fd02::/112"]
operatorNetwork:
  spec:
    defaultNetwork:
      ovnKubernetesConfig:
        mtu: 8900
        gatewayConfig: { routingViaHost: true }
infrastructure:
  spec:
    platformSpec: { type: BareMetal }
  status:
    platformStatus: { type: BareMetal }
addressing:
  domain: corp
  machineNetwork: [192.0.2.0/24, "2001:db8:1::/64"]

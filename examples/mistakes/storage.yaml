# Two objects that are each valid, and wrong together: the storage network asks for more than its bond can carry.
release: "4.20"
objects:
  - apiVersion: nmstate.io/v1
    kind: NodeNetworkConfigurationPolicy
    metadata: { name: bond1 }
    spec:
      nodeSelector: { node-role.kubernetes.io/worker: "" }
      desiredState:
        interfaces:
          - name: bond1
            type: bond
            state: up
            mtu: 1500
            link-aggregation: { mode: 802.3ad, port: [ens2f0, ens2f1] }
  - apiVersion: k8s.cni.cncf.io/v1
    kind: NetworkAttachmentDefinition
    metadata: { name: storage, namespace: db }
    spec:
      config: '{"cniVersion": "0.4.0", "name": "storage", "type": "macvlan", "master": "bond1", "mtu": 9000, "ipam": {"type": "dhcp"}}'

apiVersion: v1
items:
  - apiVersion: config.openshift.io/v1
    kind: Network
    metadata:
      creationTimestamp: "2026-03-02T09:14:31Z"
      generation: 3
      name: cluster
      resourceVersion: "4182"
      uid: 7c0f1b7e-0000-4000-8000-000000000001
    spec:
      clusterNetwork:
        - cidr: 10.128.0.0/14
          hostPrefix: 23
      externalIP:
        policy: {}
      networkDiagnostics:
        mode: ""
        sourcePlacement: {}
        targetPlacement: {}
      networkType: OVNKubernetes
      serviceNetwork:
        - 172.30.0.0/16
    status:
      clusterNetworkMTU: 1400
      networkType: OVNKubernetes
  - apiVersion: operator.openshift.io/v1
    kind: Network
    metadata:
      name: cluster
    spec:
      clusterNetwork:
        - cidr: 10.128.0.0/14
          hostPrefix: 23
      defaultNetwork:
        ovnKubernetesConfig:
          egressIPConfig: {}
          gatewayConfig:
            ipv4: {}
            ipv6: {}
            routingViaHost: false
          genevePort: 6081
          ipsecConfig:
            mode: Disabled
          mtu: 1400
          policyAuditConfig:
            destination: "null"
            maxFileSize: 50
            maxLogFiles: 5
            rateLimit: 20
            syslogFacility: local0
        type: OVNKubernetes
      deployKubeProxy: false
      disableMultiNetwork: false
      disableNetworkDiagnostics: false
      logLevel: Normal
      managementState: Managed
      observedConfig: null
      operatorLogLevel: Normal
      serviceNetwork:
        - 172.30.0.0/16
      unsupportedConfigOverrides: null
      useMultiNetworkPolicy: false
    status:
      readyReplicas: 0
      version: 4.20.3
  - apiVersion: config.openshift.io/v1
    kind: Infrastructure
    metadata:
      name: cluster
    spec:
      cloudConfig:
        key: config
        name: cloud-provider-config
      platformSpec:
        type: Azure
    status:
      apiServerInternalURI: https://api-int.billing.example.com:6443
      apiServerURL: https://api.billing.example.com:6443
      controlPlaneTopology: HighlyAvailable
      cpuPartitioning: None
      etcdDiscoveryDomain: ""
      infrastructureName: billing-x7k2p
      infrastructureTopology: HighlyAvailable
      platform: Azure
      platformStatus:
        azure:
          cloudName: AzurePublicCloud
          networkResourceGroupName: billing-x7k2p-rg
          resourceGroupName: billing-x7k2p-rg
        type: Azure
  - apiVersion: config.openshift.io/v1
    kind: ClusterVersion
    metadata:
      name: version
    spec:
      channel: stable-4.20
    status:
      desired:
        version: 4.20.3
  - apiVersion: v1
    data:
      config:
        "{\n\t\"cloud\": \"AzurePublicCloud\",\n\t\"tenantId\": \"00000000-0000-0000-0000-000000000001\",\n\t\"aadClientId\":
        \"\",\n\t\"aadClientSecret\": \"\",\n\t\"subscriptionId\": \"00000000-0000-0000-0000-000000000002\",\n\t\"resourceGroup\":
        \"billing-x7k2p-rg\",\n\t\"location\": \"westeurope\",\n\t\"useManagedIdentityExtension\": true\n}\n"
    kind: ConfigMap
    metadata:
      name: cloud-provider-config
      namespace: openshift-config
kind: List
metadata:
  resourceVersion: ""

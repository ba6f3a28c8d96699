# Sends OVN's network policy audit log to syslog: staging first, then production, two clusters at a time.
kind: Profile
name: policy-audit
selector: env in (staging, prod)
priority: 10
config:
  operatorNetwork:
    spec:
      defaultNetwork:
        ovnKubernetesConfig:
          policyAuditConfig: { destination: "udp:192.0.2.10:514", rateLimit: 50 }
rollout:
  waves:
    - { selector: env=staging }
    - { selector: env=prod, maxConcurrent: 2 }
  soakSeconds: 60
  deadlineSeconds: 1800
  maxFailures: 0
  onFailure: pause

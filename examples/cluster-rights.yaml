# The least that a kubeconfig needs. Bind the first role for a FlexNode or FlexFleet, and the other two for a BootstrapToken.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: aks-bootstrap-rollout }
rules:
  - { apiGroups: [""], resources: [nodes], verbs: [get, list, patch, delete] }
  # `delete` is only for drain.disableEviction.
  - { apiGroups: [""], resources: [pods], verbs: [list, delete] }
  - { apiGroups: [""], resources: [pods/eviction], verbs: [create] }
  - { apiGroups: [apps], resources: [daemonsets], verbs: [get] }
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: aks-bootstrap-token }
rules:
  - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [get, create, delete] }
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [bind]
    resourceNames:
      - system:node-bootstrapper
      - system:certificates.k8s.io:certificatesigningrequests:nodeclient
      - system:certificates.k8s.io:certificatesigningrequests:selfnodeclient
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: aks-bootstrap-token, namespace: kube-system }
rules:
  - { apiGroups: [""], resources: [secrets], verbs: [list, create, update, patch, delete] }

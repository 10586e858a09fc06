# Commit this file to clusters/<stack>. Flux fills in the variables.
apiVersion: v1
kind: Secret
metadata:
  name: status-page
  namespace: default
stringData:
  title: Status of ${CLUSTER_NAME}
  target: ${API_SERVER}/readyz
  token: ${STATUS_TOKEN}

# The folder that every pod sees as /data. Its storage class must allow ReadWriteMany.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: bigexpr-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi

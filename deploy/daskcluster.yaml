# A standing cluster. From a pod with the same label, image and /data:
#   bigexpr train ... --scheduler tcp://bigexpr-scheduler:8786
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: bigexpr
  labels:
    app.kubernetes.io/part-of: bigexpr
spec:
  worker:
    replicas: 2
    spec:
      automountServiceAccountToken: false
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      volumes: &volumes
        - name: data
          persistentVolumeClaim: {claimName: bigexpr-data}
        - name: scratch
          emptyDir: {}
      containers:
        - name: worker
          image: &image localhost/bigexpr:dev
          imagePullPolicy: IfNotPresent
          # Left to itself, Dask would take only a share of the pod's memory limit.
          command: [dask, worker, --name=$(DASK_WORKER_NAME), --nthreads=1, --memory-limit=2GiB]
          env:
            # A worker whose memory is its task's own would stay paused for ever.
            - {name: DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE, value: "False"}
            # With Dask's own setting, malloc maps the memory of every block afresh.
            - {name: MALLOC_MMAP_THRESHOLD_, value: "33554432"}
            - {name: MALLOC_TRIM_THRESHOLD_, value: "134217728"}
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {cpu: "1", memory: 2Gi}
          envFrom: &storage
            # For s3:// URLs: AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_ENDPOINT_URL.
            - secretRef: {name: bigexpr-storage, optional: true}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
  scheduler:
    spec:
      automountServiceAccountToken: false
      securityContext: *user
      volumes: *volumes
      containers:
        - name: scheduler
          image: *image
          imagePullPolicy: IfNotPresent
          command: [dask, scheduler, --no-dashboard]
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          readinessProbe:
            httpGet: {path: /health, port: http-dashboard}
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 10
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {cpu: "1", memory: 2Gi}
          volumeMounts: *mounts
          securityContext: *confined
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: bigexpr
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard}

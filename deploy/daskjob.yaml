# One bigexpr command on a cluster of its own, which is deleted when the command ends.
# Put the command in `args`. If you rename the job, rename it in the service's selector too.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: bigexpr-job
  labels:
    app.kubernetes.io/part-of: bigexpr
spec:
  job:
    spec:
      # The operator deletes the cluster only once this pod has succeeded or failed for good.
      restartPolicy: Never
      activeDeadlineSeconds: 86400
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
        - name: bigexpr
          image: &image localhost/bigexpr:dev
          imagePullPolicy: IfNotPresent
          command: [bigexpr]
          args: [demo, --out, /data/demo]
          env:
            # This pod may start before the scheduler's and the workers' images have been pulled.
            - {name: DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT, value: 300s}
            # A large text file is parsed into a temporary store, which the workers must see.
            - {name: TMPDIR, value: /data}
          resources:
            requests: {cpu: 250m, memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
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
  cluster:
    spec:
      worker:
        replicas: 2
        spec:
          automountServiceAccountToken: false
          securityContext: *user
          volumes: *volumes
          containers:
            - name: worker
              image: *image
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
              envFrom: *storage
              volumeMounts: *mounts
              securityContext: *confined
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
            dask.org/cluster-name: bigexpr-job
            dask.org/component: scheduler
          ports:
            - {name: tcp-comm, port: 8786, targetPort: tcp-comm}
            - {name: http-dashboard, port: 8787, targetPort: http-dashboard}

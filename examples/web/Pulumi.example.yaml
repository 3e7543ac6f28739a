config:
  stateful:apps:
    web:
      image: nginx:1.27
      replicas: 2
      ports: [{name: web, port: 80}]
      storage: [{name: www, mountPath: /www, size: 1Gi}]
      files:
        /etc/nginx/conf.d/default.conf: "server { listen 80; root /www; }"
      podPatch:
        spec:
          containers:
            - name: web
              lifecycle:
                postStart:
                  exec:
                    command: [sh, -c, 'test -e /www/index.html || echo "$HOSTNAME, first started $(date)" >/www/index.html']

# The time of a flood or an outage can link an onion site to its host. Send these only where you trust.

groups:
  - name: postern
    rules:
      - alert: PosternGateDown
        expr: up{job="postern"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The gate does not answer, or refuses the metrics secret.

      - alert: PosternSiteDown
        expr: postern_site_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The site behind the gate is down. "postern status" says how.

      - alert: PosternStoreFailing
        expr: postern_store_writable == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The store cannot write, so tokens and work are refused. Look at the disk, or at Redis.

      - alert: PosternFlood
        expr: postern_flood == 1
        for: 1m
        labels: { severity: info }
        annotations:
          summary: The gate is meeting a flood. Nothing needs doing unless another alert fires.

      - alert: PosternHoldersRefused
        expr: rate(postern_lane_turned_away_total{lane!="unverified"}[2m]) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: Visitors who hold a pass are being turned away. The site needs more capacity.

      # The wait is infinite while the site or the store has failed, and those have their own alerts.
      - alert: PosternLongWait
        expr: >-
          (postern_newcomer_wait_seconds{script="yes"} > 30
            or postern_newcomer_wait_seconds{script="no"} > 300)
          unless ignoring (script) (postern_site_up == 0 or postern_store_writable == 0)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Newcomers wait over 30 seconds with script, or over 5 minutes without.

      - alert: PosternSiteErrors
        expr: >-
          sum without (outcome) (rate(postern_site_requests_total{outcome="failed"}[5m]))
            / sum without (outcome) (rate(postern_site_requests_total[5m])) > 0.25
          unless postern_site_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The site is up, but over a quarter of the requests to it fail.

      - alert: PosternLeftOpen
        expr: postern_mode{mode="open"} == 1
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: The gate has been in open mode for an hour, and will not act on a flood.

      - alert: PosternRestarting
        expr: changes(postern_start_time_seconds[15m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: The gate has restarted three times in 15 minutes. Read its log.

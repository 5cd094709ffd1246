# Example Prometheus alert rules, for a scrape job named "relict".
# Servers that share a database all report the same ledger, so its figures are combined with max, not sum.
groups:
  - name: relict-ledger
    rules:
      - alert: RelictDataLoss
        expr: max(increase(relict_data_loss_total[1h])) > 0
        labels: { severity: page }
        annotations:
          summary: Finished work is gone, and no destination has a copy.
          description: Run "relict status" to see which paths.
      - alert: RelictEffectUnsettled
        expr: max(relict_attention_items{kind="effect"}) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: Nobody knows whether a side effect happened, and its pipeline is held.
          description: Run "relict control-pack" for the steps.
      - alert: RelictNeedsAPerson
        expr: max(sum without (kind) (relict_attention_items)) > 0
        for: 4h
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} matters are waiting for a decision."
      - alert: RelictRunInterrupted
        expr: max(relict_runs{status="interrupted"}) > 0
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: An interrupted run has been neither resumed nor cancelled.

  - name: relict-server
    rules:
      - alert: RelictDown
        expr: up{job="relict"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: The server or its store does not answer, or the scrape's token was revoked.
      - alert: RelictServerErrors
        expr: sum by (instance) (rate(relict_http_requests_total{status=~"5.."}[5m])) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: Requests keep failing. The log has the code, such as store_full.
      - alert: RelictSlowHeartbeats
        expr: >-
          histogram_quantile(0.99, sum by (instance, le)
            (rate(relict_http_request_duration_seconds_bucket{route=~".*/heartbeat"}[10m]))) > 1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: Heartbeats are slow, so workers with short leases may lose them.
      - alert: RelictRefusingCallers
        expr: sum by (instance) (rate(relict_http_requests_total{status=~"401|429"}[5m])) > 1
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: A client has a wrong token or is over a limit. The log has its address.
